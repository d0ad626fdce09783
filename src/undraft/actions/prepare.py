"""Bringing the run's workspace into being, and up to date with its branch."""

from pathlib import Path

from undraft.actions.context import Context, RunFailedError
from undraft.rules import events as e
from undraft.workspace.setup import set_up


async def prepare_workspace(context: Context, *, merge_base: bool = False) -> list[str]:
    """Returns the files that conflict, when newer commits had to be merged in."""
    run, workspace = context.run, context.workspace
    tip, base_tip = await context.fetch_tips()
    if tip and await _was_rewritten(context, tip):
        await workspace.remove()
    is_new = not workspace.exists
    if is_new:
        context.on_activity("making the workspace")
        await workspace.create(tip or base_tip, run.base)

    await _copy_skill(context)
    log = context.logs / "setup.log"
    problem = await set_up(workspace, context.confinement, run.settings, run.place.checkout, log, context.scrubber)
    if problem:
        raise RunFailedError(f"set-up failed: {problem}; its output is in {log}")

    conflicts = []
    if tip and tip != run.workspace_tip and not is_new:
        conflicts = await workspace.merge(tip, f"Merge new commits on {run.branch}")
    if merge_base and not conflicts:
        conflicts = await workspace.merge(base_tip, f"Merge {run.base} into {run.branch}")
    baseline = run.unit.baseline or (await context.mirror.merge_base(tip, base_tip) if tip else base_tip)
    conflicts = conflicts or list(run.unit.conflicts)
    context.journal.append(e.WorkspaceReady(baseline=baseline, tip=tip, conflicts=tuple(conflicts)))
    return conflicts


async def _copy_skill(context: Context) -> None:
    """Once for each workspace. Its examples of passwords are no secrets, and must not keep tests from being pushed."""
    run, done = context.run, context.workspace.root / "skill-copied"
    skill = run.stories.spec.skill if run.stories else None
    if skill and skill.copies and run.place.checkout and not done.exists():
        await context.workspace.copy_in(Path(run.place.checkout), skill.copies, hold_secrets=False)
        done.touch()


async def _was_rewritten(context: Context, tip: str) -> bool:
    """After a person's force-push, merging would bring back the commits that they dropped."""
    known, workspace = context.run.workspace_tip, context.workspace
    if not workspace.exists or not known or known == tip or context.run.has_unpushed_work:
        return False
    return not await context.mirror.is_ancestor(known, tip) and not await workspace.keeps_only_copy()
