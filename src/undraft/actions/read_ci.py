"""One look at the head's CI."""

from undraft.actions.context import Context
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.ci.verdict import CiQuestion, Verdict
from undraft.rules.errors import RefusedError

POLL_SECONDS = 2


async def read_ci(context: Context) -> float | None:
    """Returns when to look again, while CI is still running."""
    started = context.now()
    verdict = await look_at_ci(context)
    if verdict != context.head.verdict:
        context.journal.append(e.CiRead(verdict=verdict))
    return started + POLL_SECONDS if verdict.status == "running" else None


async def look_at_ci(context: Context) -> Verdict:
    run, head, now = context.run, context.head, context.now()
    question = CiQuestion(
        commit=head.commit,
        pull=context.pull.number,
        base=run.base,
        began=head.waiting_since,
        waited=now - head.waiting_since,
        settings=run.settings.ci,
        earlier_head_had_ci=run.had_ci not in (None, head.commit),
        rerunning=head.rerunning,
        left_draft_ago=None if head.left_draft_at is None else now - head.left_draft_at,
    )
    return await context.forge.read_ci(question)


async def rerun(context: Context, action: a.Rerun) -> None:
    refusal = None
    try:
        await context.forge.rerun(action.checks)
    except RefusedError as error:
        refusal = str(error)
    context.journal.append(e.RerunAsked(checks=action.checks, why=action.why, refusal=refusal))
