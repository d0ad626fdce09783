"""One look at the head's CI."""

from undraft.actions.context import Context
from undraft.actions.threads import heed_threads
from undraft.forges.local.ci import LocalCi
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.ci.expectations import HUNCH_SECONDS
from undraft.rules.ci.verdict import CiQuestion, Verdict
from undraft.rules.errors import RefusedError
from undraft.rules.report import blockers

POLL_SECONDS = 2
_LONGEST_SILENCE = 1800


async def read_ci(context: Context) -> float | None:
    """Returns when to look again, while CI is still running."""
    started = context.now()
    verdict = await look_at_ci(context)
    if verdict.status != "running" and blockers(context.run):
        await heed_threads(context)
    if verdict != context.head.verdict:
        context.journal.append(e.CiRead(verdict=verdict))
    if verdict.status != "running":
        return None
    return _next_deadline(context, started) if context.is_watched else started + POLL_SECONDS


def _next_deadline(context: Context, looked_at: float) -> float:
    """When the verdict may change though nothing on the forge does."""
    ci, since = context.run.settings.ci, context.head.waiting_since
    deadlines = [since + seconds for seconds in (HUNCH_SECONDS, ci.grace, ci.timeout)]
    # A person who took it out of draft may have started checks, at a time that we do not know.
    is_unsure = not context.pull.is_draft and context.head.left_draft_at is None
    anyway = looked_at + (HUNCH_SECONDS if is_unsure else _LONGEST_SILENCE)
    return min([anyway, *(deadline for deadline in deadlines if deadline > looked_at)])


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


async def check(context: Context) -> None:
    run, head = context.run, context.head
    question = CiQuestion(commit=head.commit, settings=run.settings.ci)
    verdict = await LocalCi(context.journal, context.mirror, context.scrubber).run(question)
    # The forge could not run these again.
    failed = tuple(one.model_copy(update={"can_rerun": False}) for one in verdict.failed)
    context.journal.append(e.Checked(verdict=verdict.model_copy(update={"failed": failed})))


async def rerun(context: Context, action: a.Rerun) -> None:
    refusal = None
    try:
        await context.forge.rerun(action.checks)
    except RefusedError as error:
        refusal = str(error)
    context.journal.append(e.RerunAsked(checks=action.checks, why=action.why, refusal=refusal))
