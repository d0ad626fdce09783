"""Whether git shows any work, as against what came from the base or from a person's edits to the spec."""

from collections.abc import Awaitable, Callable

from undraft.actions.context import Context

ChangedSince = Callable[[str], Awaitable[list[str]]]


async def shows_work(context: Context, changed_since: ChangedSince, pushed: str) -> bool:
    """`pushed` is the newest commit of the work that the forge has."""
    run, mirror = context.run, context.mirror
    fork = await mirror.merge_base(pushed, mirror.last_tip(run.base) or pushed)
    baseline = run.stories.judged_units[0].baseline if run.stories and run.stories.judged_units else None
    if not baseline or not await mirror.has(baseline):
        changed = set(await changed_since(fork))
    else:
        changed = set(await changed_since(baseline))
        # The base was merged in since the story began, or the branch was rewritten.
        if not await mirror.is_ancestor(fork, baseline) or not await mirror.is_ancestor(baseline, pushed):
            changed &= set(await changed_since(fork))
    return run.stories.is_proof_of_work(changed) if run.stories else bool(changed)
