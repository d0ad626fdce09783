"""Posting a round. The review goes first and records the rest, so that whoever adopts it can finish the job."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from undraft.forges.forge import Forge
from undraft.panel.change import Change
from undraft.panel.request import ReviewRequest
from undraft.rules.errors import RefusedError
from undraft.rules.pulls import Person, Review, Thread
from undraft.rules.review.ledger import Ledger
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.review.posts import cleared_reply, fit_record, new_thread, reraise_label, reraise_reply, review_body
from undraft.rules.review.rounds import Round, cleared_key, digest, finding_id, review_key
from undraft.rules.review.settle import Raised, Settlement


@dataclass(frozen=True)
class Draft:
    round: Round
    settlement: Settlement
    header: str
    notes: tuple[str, ...]


async def publish(request: ReviewRequest, forge: Forge, ledger: Ledger, change: Change, draft: Draft) -> ReviewOutcome:
    key = review_key(request.key, request.commit)
    settlement = draft.settlement
    new = [_identify(raised, finding_id(key, index)) for index, raised in enumerate(settlement.new)]

    async def post(can_anchor: Callable[[str, int], bool]) -> Ledger:
        lines = {each.id: each.line for each in new if each.line and can_anchor(each.path, each.line)}
        loose = [each.model_copy(update={"body": fit_record(each.body)}) for each in new if each.id not in lines]
        round_ = draft.round.model_copy(
            update={
                "loose": tuple(loose),
                "kept": settlement.kept,
                "reraised": {entry.finding.id: fit_record(finding.body) for finding, entry in settlement.reraised},
                "cleared": tuple(entry.finding.id for entry in settlement.cleared),
            }
        )
        threaded = [finding for finding in new if finding.id in lines]

        def ledger_with(review: Review) -> Ledger:
            after = Ledger(list(ledger.rounds), {id_: copy.copy(entry) for id_, entry in ledger.entries.items()})
            after.add(review, round_, [(finding, None) for finding in threaded])
            return after

        unposted = ledger_with(Review(id="", author=Person(login=""), body=""))
        if not request.post:
            return unposted
        outcome = unposted.outcome(len(unposted.rounds), trust_record=True)
        body = review_body(
            outcome, round_, settlement, new_ids=[each.id for each in new], header=draft.header, notes=draft.notes
        )
        threads = [new_thread(finding, lines[finding.id]) for finding in threaded]
        return ledger_with(await forge.post_review(request.pull.number, key, request.commit, body, threads))

    try:
        after = await post(change.can_anchor)
    except RefusedError:
        if not new:
            raise
        # The forge's diff can differ from ours, and one line that it lacks sinks the whole review.
        after = await post(lambda _path, _line: False)
    outcome = await follow_up(request, forge, after, len(after.rounds))
    return outcome.model_copy(update={"notes": tuple(filter(None, (draft.header, *draft.notes)))})


async def follow_up(request: ReviewRequest, forge: Forge, ledger: Ledger, number: int) -> ReviewOutcome:
    """Reply on the threads that the round re-raised, and resolve those that it cleared."""
    _, round_ = ledger.rounds[number - 1]
    for id_, entry in ledger.entries.items() if request.post else ():
        if not entry.thread:
            continue
        # The review says it all already, so the round is not lost over a thread that is locked or gone.
        with suppress(RefusedError):
            if id_ in round_.cleared and entry.was_cleared and entry.state == "open":
                await _close(forge, request.pull.number, entry.thread, id_, round_.commit)
            elif id_ in round_.reraised and entry.state == "open":
                # One reply to each answer, however many rounds disagree with it.
                key = f"reraise:{id_}:{digest(*(reply.post.id for reply in entry.replies))}"
                await forge.reply(request.pull.number, entry.thread, key, reraise_reply(entry))
    return ledger.outcome(number, trust_record=True)


async def _close(forge: Forge, pull_number: int, thread: Thread, id_: str, commit: str) -> None:
    try:
        await forge.resolve(pull_number, thread)
    except RefusedError:
        # Without this word, later rounds would take the open thread for one that a person reopened.
        await forge.reply(pull_number, thread, cleared_key(id_), cleared_reply(commit))


def _identify(raised: Raised, id_: str) -> OpenFinding:
    finding = raised.finding
    body = f"{reraise_label(raised.earlier)}\n\n{finding.body}" if raised.earlier else finding.body
    return OpenFinding(id=id_, path=finding.path, line=finding.line, severity=finding.severity, body=body)
