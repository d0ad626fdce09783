"""One round of review of the head."""

from functools import partial

from undraft.actions.ask import ask
from undraft.actions.context import Context
from undraft.panel.review import ReviewRequest, review_pull
from undraft.rules import events as e


async def review(context: Context) -> None:
    run, commit, plan = context.run, context.head.commit, context.run.unit.planning.accepted
    _, base_tip = await context.fetch_tips()
    request = ReviewRequest(
        pull=context.pull,
        commit=commit,
        base_commit=base_tip,
        since=None,
        ticket="\n\n## A maintainer added later\n\n".join([run.ticket.text, *run.unit.instructions]),
        criteria=plan.criteria if plan else (),
        settings=run.settings,
        folder=context.side_folder,
        hidden=context.store.home.private,
        key=f"{run.id}-{run.step}-{commit[:12]}",
    )
    outcome = await review_pull(request, context.forge, context.mirror, partial(ask, context))
    context.journal.append(e.Reviewed(outcome=outcome))
