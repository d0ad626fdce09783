"""One round of review of the head."""

from undraft.actions.ask import ask
from undraft.actions.context import Context
from undraft.actions.park import park
from undraft.actions.prepare import hold_copied_secrets
from undraft.actions.proof import shows_work
from undraft.agents.call import AgentCall
from undraft.panel.review import ReviewRequest, review_pull
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.calls import CallResult


async def review(context: Context) -> None:
    run, commit, plan = context.run, context.head.commit, context.run.unit.planning.accepted
    _, base_tip = await context.fetch_tips()
    if await _is_undone(context):
        return await park(
            context, a.Park("review", f"no change is left to review: by {commit[:7]}, all of it is undone")
        )
    await hold_copied_secrets(context)
    request = ReviewRequest(
        pull=context.pull,
        commit=commit,
        base_commit=base_tip,
        since=await _since(context),
        ticket="\n\n## A maintainer added later\n\n".join([run.brief, *run.unit.instructions]),
        criteria=plan.criteria if plan else (),
        settings=run.settings,
        red_commit=run.unit.first_red_commit,
        folder=context.side_folder,
        hidden=context.store.home.private,
        key=f"{run.id}-{run.step}-{commit[:12]}",
    )

    async def ask_in_turn(key: str, call: AgentCall) -> CallResult:
        async with context.seat():
            return await ask(context, key, call)

    outcome = await review_pull(request, context.forge, context.mirror, ask_in_turn)
    return context.journal.append(e.Reviewed(outcome=outcome))


async def _is_undone(context: Context) -> bool:
    """Reverting everything is one way to turn CI green, and leaves reviewers nothing to object to."""
    if any(file.is_lacking for file in context.run.withheld):
        return False  # The change may be all in those files, which have a gate of their own.
    commit = context.head.commit
    return not await shows_work(context, lambda since: context.mirror.changed_paths(since, commit), commit)


async def _since(context: Context) -> str | None:
    """A diff from before a force-push would show reviewers what it purged, so they get the whole pull request."""
    since, mirror = context.run.unit.since, context.mirror
    return since if since and await mirror.has(since) and await mirror.is_ancestor(since, context.head.commit) else None
