"""What a posted round still owes its threads. The pull request shows what is left, so any process can finish it."""

from contextlib import suppress

from undraft.forges.forge import Forge
from undraft.rules.errors import OutageError, RefusedError
from undraft.rules.pulls import Review, Thread
from undraft.rules.review.ledger import Entry, Ledger
from undraft.rules.review.posts import cleared_reply, reraise_reply
from undraft.rules.review.rounds import Closing, cleared_key, digest


async def follow_up(forge: Forge, pull_number: int, ledger: Ledger, number: int, *, can_wait: bool) -> tuple[str, ...]:
    """Close what any round cleared, and reply where this one re-raised. Returns notes on what had to be left."""
    review, round_ = ledger.rounds[number - 1]
    try:
        for id_, entry in ledger.entries.items():
            # The review says it all already, so the round is not lost over a thread that is locked or gone.
            with suppress(RefusedError):
                if entry.thread and entry.cleared_by and not entry.was_closed:
                    await _close(forge, pull_number, entry.thread, id_, entry.cleared_by)
                elif entry.thread and id_ in round_.reraised and entry.state == "open":
                    await _reraise(forge, pull_number, entry.thread, entry, review)
    except OutageError as error:
        if can_wait:
            raise
        return (f"The review is posted, but updating its threads failed: {error}. Run this again to finish, for free.",)
    return ()


async def _close(forge: Forge, pull_number: int, thread: Thread, id_: str, review: Review) -> None:
    closing: Closing = "found_resolved" if thread.resolved_by else "resolved"
    if closing == "resolved":
        try:
            await forge.resolve(pull_number, thread)
        except RefusedError:
            closing = "refused"
    # This goes last: only a thread that is open after it can be one that a person reopened.
    await forge.reply(pull_number, thread, cleared_key(id_, review, closing), cleared_reply(review.commit, closing))


async def _reraise(forge: Forge, pull_number: int, thread: Thread, entry: Entry, review: Review) -> None:
    """One reply to each answer, however many rounds disagree with it, and none to an answer that came later."""
    answers = [reply.post for reply in entry.replies]
    key = f"reraise:{entry.finding.id}:{digest(*(post.id for post in answers))}"
    body = reraise_reply(entry)
    was_said = any(post.key == key or (post.is_ours and post.body == body.rstrip()) for post in thread.posts)
    if not was_said and all(post.at <= review.at for post in answers):
        await forge.reply(pull_number, thread, key, body)
