"""Pushing the work and offering it as a draft."""

from contextlib import suppress

from undraft.actions.context import Context, RunFailedError
from undraft.actions.prepare import merge_pushed_commits, prepare_workspace
from undraft.agents.programs import login_secrets
from undraft.panel.answers import post_answers
from undraft.rules import events as e
from undraft.rules.posts import description
from undraft.workspace.workspace import BranchMovedError, Pushed


async def deliver(context: Context) -> None:
    run, workspace = context.run, context.workspace
    if not workspace.exists and run.has_unpushed_work:
        return context.journal.append(e.WorkLost())
    if not workspace.exists:
        await prepare_workspace(context)
    # When a person pushes at the same moment, the run goes round and takes their commit in.
    with suppress(BranchMovedError):
        tip, base_tip = await context.fetch_tips()
        if conflicts := await merge_pushed_commits(context, tip):
            ready = e.WorkspaceReady(baseline=run.unit.baseline or base_tip, tip=tip, conflicts=tuple(conflicts))
            return context.journal.append(e.Assigned(task=e.Task(kind="conflict")), ready)
        pushed = await push(context, tip, base_tip)
        if not run.pull and pushed.withheld and not await workspace.changed_paths(base_tip):
            raise RunFailedError("no PR found: every change was left out of the push")
        pull = context.seen_pull or await context.forge.open_pull(
            branch=run.branch, base=run.base, title=run.ticket.title, body=description(run)
        )
        if answers := run.unit.unposted_answers:
            await post_answers(context.forge, pull.number, answers, key=f"{run.id}-{run.step}", commit=pushed.head)
        context.journal.append(e.Delivered(commit=pushed.head, pull=pull, withheld=pushed.withheld))
    return None


async def push(context: Context, tip: str | None, base_tip: str) -> Pushed:
    # The agent can read its own login, which may have been renewed since this process began.
    logins = login_secrets({call.started.agent for call in context.run.calls.values()})
    for secret in (*context.workspace.copied_secrets(), *logins):
        context.scrubber.add(secret)
    released = context.run.released
    return await context.workspace.push(base=base_tip, remote_tip=tip, scrubber=context.scrubber, released=released)
