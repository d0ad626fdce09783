"""The one status comment on the pull request."""

from contextlib import suppress

from undraft.actions.context import Context
from undraft.rules.errors import RefusedError
from undraft.rules.events import Event
from undraft.rules.posts import status_comment


async def announce(context: Context, event: Event) -> None:
    """Show on the pull request what an event makes of the run, and then journal it, so that a crash skips neither."""
    await post_status(context, event)
    context.journal.append(event)


async def post_status(context: Context, event: Event) -> None:
    if pull := context.run.pull:
        # A locked conversation takes no comments, which is no reason to fail finished work.
        with suppress(RefusedError):
            await context.forge.comment(pull.number, "status", status_comment(context.run.after(event)))
