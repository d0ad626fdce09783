"""Telling people how a run stands: the one status comment on the pull request, and gates on the ticket."""

from contextlib import suppress

from undraft.actions.context import Context
from undraft.actions.notify import notify_of
from undraft.rules.errors import RefusedError
from undraft.rules.events import Event
from undraft.rules.posts import status_comment, ticket_comment
from undraft.rules.run import Run


async def announce(context: Context, event: Event) -> None:
    """Tell what an event makes of the run, and then journal it, so that a crash skips neither."""
    after = context.run.after(event)
    await post_status(context, after)
    await notify_of(context, after)
    context.journal.append(event)


async def post_status(context: Context, run: Run) -> None:
    gate = run.parked.gate if run.parked and not run.stopping else None
    # Whoever labelled an issue has no terminal to watch, so with no pull request the issue is where they hear.
    is_for_ticket = gate in ("plan", "question", "ticket") or (run.start.label and not run.pull)
    # A locked conversation takes no comments, which is no reason to fail finished work.
    if run.ticket.number and is_for_ticket and run.is_at_rest:
        with suppress(RefusedError):
            key = f"{gate or run.state}-{run.id}-{run.step}-{run.latest_digest[:6]}"
            await context.forge.comment(run.ticket.number, key, ticket_comment(run))
    if run.pull:
        with suppress(RefusedError):
            await context.forge.comment(run.pull.number, "status", status_comment(run))
