"""Putting a run's work somewhere safe before its workspace goes."""

import asyncio
import socket
from datetime import UTC, datetime

from undraft.actions.context import Context
from undraft.actions.deliver import push
from undraft.actions.prepare import merge_pushed_commits
from undraft.rules import events as e
from undraft.rules.errors import RefusedError
from undraft.rules.text import defuse, one_line
from undraft.workspace import files


async def save_work(context: Context, what: str, reason: str, *, may_push: bool = True) -> None:
    """Commit whatever is in the workspace and push it. Raises when the forge is not seen to hold it."""
    run, workspace = context.run, context.workspace
    if not workspace.exists or not run.has_unpushed_work:
        return None
    moment = datetime.fromtimestamp(context.now(), UTC).isoformat(timespec="seconds")
    message = (
        f"undraft: {what} ({defuse(one_line(reason, 120))})\n\n"
        f"Stopped at {moment} on host {socket.gethostname()}.\n"
        "This commit includes the work that was uncommitted."
    )
    head = await workspace.rescue(context.scrubber(message), unless_at=run.workspace_tip or run.unit.baseline)
    if head == run.workspace_tip or not await workspace.changed_paths(run.unit.baseline or head):
        return context.journal.append(e.WorkSaved(commit=run.workspace_tip, withheld=run.withheld))
    return await push_work(context) if may_push else None


async def push_work(context: Context) -> None:
    """Push what is committed, and offer it to nobody."""
    tip, base_tip = await context.fetch_tips()
    if conflicts := await merge_pushed_commits(context, tip):
        raise RefusedError(f"new commits on {context.run.branch} conflict with the work in {', '.join(conflicts)}")
    pushed = await push(context, tip, base_tip)
    context.journal.append(e.WorkSaved(commit=pushed.head, withheld=pushed.withheld))


async def remove_workspace(context: Context) -> str | None:
    """Returns the workspace's path instead, while it holds the only copy of anything."""
    workspace = context.workspace
    await asyncio.to_thread(files.remove, context.side_folder)
    if workspace.exists and (context.run.has_unpushed_work or await workspace.keeps_only_copy()):
        return str(workspace.tree)
    await workspace.remove()
    return None
