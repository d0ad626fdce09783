"""One round of review of the head."""

from undraft.actions.ask import ask
from undraft.actions.context import Context
from undraft.agents.call import AgentCall
from undraft.panel.review import ReviewRequest, review_pull
from undraft.rules import events as e
from undraft.rules.calls import CallResult


async def review(context: Context) -> None:
    run, commit, plan = context.run, context.head.commit, context.run.unit.planning.accepted
    _, base_tip = await context.fetch_tips()
    request = ReviewRequest(
        pull=context.pull,
        commit=commit,
        base_commit=base_tip,
        since=run.unit.since,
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
    context.journal.append(e.Reviewed(outcome=outcome))
