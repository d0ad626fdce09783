"""The one failure path. Each step is tried whatever became of the one before."""

from collections.abc import Iterator
from contextlib import contextmanager

from undraft.actions.context import Context
from undraft.actions.dispatch import note_shortcuts
from undraft.actions.keep import remove_workspace, save_work
from undraft.actions.notify import notify_of
from undraft.actions.status import post_status
from undraft.rules import events as e
from undraft.rules.errors import UndraftError


async def stop(context: Context) -> None:
    run, stopping = context.run, context.run.stopping
    assert stopping
    problems: list[str] = []

    @contextmanager
    def trying(to: str) -> Iterator[None]:
        try:
            yield
        except (UndraftError, OSError) as error:
            problems.append(context.scrubber(f"Could not {to}: {error}"))

    pull = None
    with trying("read the pull request"):
        # One that was opened just before an interruption is not in the journal yet.
        found = [await context.forge.pull(run.pull.number)] if run.pull else await context.forge.pulls_from(run.branch)
        pull = next(iter(found), None)
    is_open = bool(pull and pull.state == "open")
    if pull and is_open and not run.pull:
        context.journal.append(e.PullFound(pull=pull))
    with trying("push the work"):
        await note_shortcuts(context)
        what = "failed run" if stopping.ending == "failed" else "stopped run"
        await save_work(context, what, stopping.reason, may_push=stopping.may_push and (is_open or not pull))
    if pull and is_open and not pull.is_draft:
        with trying("put the pull request back in draft"):
            await context.forge.set_draft(pull.number, True)
            context.journal.append(e.ReturnedToDraft())
    kept: str | None = str(context.workspace.tree)
    with trying("remove the workspace"):
        kept = await remove_workspace(context)
    if pull and pull.state == "merged" and run.head and run.head.is_merge_asked:
        with trying("delete the branch"):
            await context.forge.delete_branch(run.branch)
    after = run.after(e.Stopped())
    if is_open or not pull:
        with trying("update the status comment"):
            await post_status(context, after)
    await notify_of(context, after)
    context.journal.append(e.Stopped(kept_workspace=kept, problems=tuple(problems)))
