"""Bringing the run's workspace into being, and up to date with its branch."""

from pathlib import Path

from undraft.actions.context import Context, RunFailedError
from undraft.rules import events as e
from undraft.workspace import copies
from undraft.workspace.checkout import Checkout
from undraft.workspace.setup import set_up


async def prepare_workspace(context: Context, *, merge_base: bool = False) -> list[str]:
    """Returns the files that conflict, when newer commits had to be merged in."""
    run, workspace = context.run, context.workspace
    tip, base_tip = await context.fetch_tips()
    is_outdated = workspace.exists and not run.has_unpushed_work and await _was_rewritten(context, tip)
    if is_outdated and not await workspace.keeps_only_copy():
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

    conflicts = [] if is_new else await merge_pushed_commits(context, tip)
    if merge_base and not conflicts:
        conflicts = await workspace.merge(base_tip, f"Merge {run.base} into {run.branch}")
    baseline = run.unit.baseline or (await context.mirror.merge_base(tip, base_tip) if tip else base_tip)
    conflicts = conflicts or list(run.unit.conflicts)
    context.journal.append(e.WorkspaceReady(baseline=baseline, tip=tip, conflicts=tuple(conflicts)))
    return conflicts


async def merge_pushed_commits(context: Context, tip: str | None) -> list[str]:
    """Keep what a person pushed meanwhile, and drop what they dropped. Returns the files that conflict."""
    known = context.run.workspace_tip
    if not tip or tip == known:
        return []
    if known and await _was_rewritten(context, tip):
        await context.workspace.transplant(known, tip)
    return await context.workspace.merge(tip, f"Merge new commits on {context.run.branch}")


async def hold_copied_secrets(context: Context) -> None:
    """For a call that sets no workspace up, in a process that perhaps never has."""
    checkout, patterns = context.run.place.checkout, context.run.settings.build.copy_files
    if checkout and (paths := copies.matching(Path(checkout), patterns)):
        for path in set(paths).difference(await Checkout(Path(checkout)).tracked_files()):
            for secret in copies.secrets_of(Path(checkout, path)):
                context.scrubber.add(secret)


async def _was_rewritten(context: Context, tip: str | None) -> bool:
    known = context.run.workspace_tip
    return bool(tip and known and known != tip and not await context.mirror.is_ancestor(known, tip))


async def _copy_skill(context: Context) -> None:
    """Once for each workspace. Its examples of passwords are no secrets, and must not keep tests from being pushed."""
    run, done = context.run, context.workspace.root / "skill-copied"
    skill = run.stories.spec.skill if run.stories else None
    if skill and skill.copies and run.place.checkout and not done.exists():
        await context.workspace.copy_in(Path(run.place.checkout), skill.copies, hold_secrets=False)
        done.touch()
