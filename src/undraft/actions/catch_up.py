"""Looking at the ticket and the pull request before each action, since people act on them too."""

import asyncio

from undraft.actions.context import Context, RunFailedError
from undraft.rules import events as e
from undraft.rules.errors import InputError
from undraft.rules.pulls import Conversation, Issue, PullRequest
from undraft.rules.remarks import Remark, remarks_in
from undraft.rules.tickets import Ticket
from undraft.rules.units import Head


async def catch_up(context: Context) -> bool:
    """Returns whether there was news, which may change what comes next."""
    run, known = context.run, len(context.run.events)
    pull, issue = await hear(context)
    if run.is_ending:
        return True
    context.seen_pull, context.caught_up_at = pull, context.now()
    if issue and not run.stopping:
        _notice_edit(context, issue)
    if pull and not run.stopping:
        await _notice_change(context, pull)
    return len(run.events) > known


async def hear(context: Context) -> tuple[PullRequest | None, Issue | None]:
    """Journal new remarks, and any word to stop. This much is safe in the middle of an action."""
    run, forge, number = context.run, context.forge, context.run.ticket.number
    issue, pull, conversation = await asyncio.gather(
        forge.issue_news(number) if number else _nothing(),
        forge.pull(run.pull.number) if run.pull else _nothing(),
        forge.news(run.pull.number) if run.pull else _nothing(),
    )
    if pull and issue and not issue.is_open:
        pull = await forge.pull(pull.number)  # A merge closes the issue, and may have come between the two reads.
    said = [
        *(remarks_in(Conversation(comments=issue.comments), issue.number) if issue else ()),
        *(remarks_in(conversation, pull.number) if pull and conversation else ()),
    ]
    new = tuple(_scrubbed(context, remark) for remark in said if remark.id not in run.heard)
    news = [e.Heard(remarks=new) if new else None, _withdrawal(run.head, said), _ending(context, pull, issue, new)]
    if any(news) and not run.is_ending:
        context.journal.append(*filter(None, news))
    return pull, issue


def _withdrawal(head: Head | None, said: list[Remark]) -> e.Held | None:
    """An approval that was dismissed, deleted or edited away."""
    if not head or not head.approved_by or head.approving_remark in (None, *(remark.id for remark in said)):
        return None
    return e.Held(reason=f"{head.approved_by}'s approval was withdrawn", said_at=0)


def _ending(
    context: Context, pull: PullRequest | None, issue: Issue | None, remarks: tuple[Remark, ...]
) -> e.Stopping | None:
    label = context.run.start.label
    if pull and pull.state != "open":
        ending: e.Ending = "merged" if pull.state == "merged" else "cancelled"
        return e.Stopping(ending=ending, reason=f"the pull request was {pull.state}", may_push=False)
    if issue and not issue.is_open:
        return e.Stopping(ending="cancelled", reason="the issue was closed")
    if issue and label and label.casefold() not in map(str.casefold, issue.labels):
        return e.Stopping(ending="cancelled", reason=f"the label {label} was removed")
    cancels = (remark for remark in remarks if remark.kind == "cancel")
    return next((e.Stopping(ending="cancelled", reason=f"cancelled by {remark.by}") for remark in cancels), None)


def _notice_edit(context: Context, issue: Issue) -> None:
    run = context.run
    try:
        ticket = Ticket.from_issue(run.place.name, issue).scrubbed(context.scrubber)
    except InputError:
        return  # It has outgrown the limit, and the run keeps the text that it has.
    if ticket.digest == run.latest_digest:
        return
    known_at = run.ticket.edited_at
    editors = [edit.editor for edit in (issue.edits_since(known_at)[1:] if known_at else issue.edits)]
    strangers = [editor.login for editor in editors if not editor.is_trusted]
    if strangers or not editors or (run.edit and not run.edit.is_vouched_for):
        context.journal.append(e.TicketEdited(ticket=ticket, by=strangers[-1] if strangers else "someone"))
    else:
        context.journal.append(e.TicketEdited(ticket=ticket, by=editors[-1].login, is_vouched_for=True))


async def _notice_change(context: Context, pull: PullRequest) -> None:
    run, head = context.run, context.head
    if pull.base != run.base:
        raise RunFailedError(f"the pull request targets {pull.base}, but this run's base is {run.base}")
    if pull.head != head.commit:
        # A pull request's head lags a push, so git settles whether the branch really moved.
        tip, _ = await context.fetch_tips()
        if tip and tip != head.commit:
            context.journal.append(e.HeadMoved(commit=tip, is_draft=pull.is_draft))
    elif pull.is_conflicted and run.is_ready:
        context.journal.append(e.ConflictFound())


def _scrubbed(context: Context, remark: Remark) -> Remark:
    return remark.model_copy(update={"text": context.scrubber(remark.text)})


async def _nothing() -> None:
    return None
