"""Moving the pull request out of draft and back."""

from undraft.actions.context import Context
from undraft.actions.keep import remove_workspace
from undraft.actions.read_ci import look_at_ci
from undraft.actions.status import announce
from undraft.actions.threads import heed_threads
from undraft.rules import events as e


async def try_outside_draft(context: Context) -> None:
    if await heed_threads(context) or (context.pull.is_draft and not await _still_passes(context)):
        return
    # It left at a time that we do not know, so what started then could not be told from the draft's own runs.
    if not context.pull.is_draft:
        await context.forge.set_draft(context.pull.number, True)
    await context.forge.set_draft(context.pull.number, False)
    context.journal.append(e.LeftDraftProvisionally())


async def declare_ready(context: Context) -> None:
    if not context.head.approved_by and (await heed_threads(context) or not await _still_passes(context)):
        return
    if context.pull.is_draft:
        await context.forge.set_draft(context.pull.number, False)
    await announce(context, e.BecameReady(kept_workspace=await remove_workspace(context)))


async def return_to_draft(context: Context) -> None:
    await context.forge.set_draft(context.pull.number, True)
    await announce(context, e.ReturnedToDraft())


async def _still_passes(context: Context) -> bool:
    """The review took a while, and a check may have been added or run again since."""
    known, verdict = context.head.verdict, await look_at_ci(context)
    if known and verdict.passes and verdict.more_outside_draft <= known.more_outside_draft:
        return True
    context.journal.append(e.CiRead(verdict=verdict))
    return False
