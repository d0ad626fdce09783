"""Handing the run to a person."""

from contextlib import suppress

from undraft.actions.context import Context
from undraft.actions.dispatch import note_shortcuts
from undraft.actions.keep import remove_workspace, save_work
from undraft.actions.status import announce
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.errors import RefusedError


async def park(context: Context, action: a.Park) -> None:
    await note_shortcuts(context)
    # Work that cannot be pushed stays in the workspace, whose path the person is given.
    with suppress(RefusedError):
        await save_work(context, "unfinished work", action.reason)
    if context.run.pull and not context.pull.is_draft and not context.head.is_let_out:
        await context.forge.set_draft(context.pull.number, True)
    # Between stories the workspace is where a person edits a plan or mends a file.
    is_kept = context.run.stories and context.workspace.exists
    kept = str(context.workspace.tree) if is_kept else await remove_workspace(context)
    await announce(context, e.Parked(gate=action.gate, reason=action.reason, kept_workspace=kept))
