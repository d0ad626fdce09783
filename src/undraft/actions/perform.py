from undraft.actions import draft
from undraft.actions.catch_up import catch_up
from undraft.actions.context import Context
from undraft.actions.deliver import deliver
from undraft.actions.dispatch import dispatch
from undraft.actions.implement import implement
from undraft.actions.listen import obey, triage
from undraft.actions.merge import merge
from undraft.actions.park import park
from undraft.actions.plan import critique, plan
from undraft.actions.read_ci import check, read_ci, rerun
from undraft.actions.review import review
from undraft.actions.stop import stop
from undraft.actions.stories import pausing_on_bad_files, pick, rearm, take_in
from undraft.actions.threads import heed_threads
from undraft.rules import actions as a
from undraft.rules.report import blockers

_POLLING_NEWS_SECONDS = 10
_FOR_STORIES = {a.TakeIn: take_in, a.Pick: pick, a.Dispatch: dispatch, a.Rearm: rearm}


async def perform(action: a.Action, context: Context) -> float | None:
    """Do one action, appending as it goes. Returns when to go on, if the run must wait."""
    if _needs_news(action, context) and await catch_up(context):
        return None
    match action:
        case a.Watch() if not context.run.stopping and (context.run.is_ready or blockers(context.run)):
            await heed_threads(context)
        case a.Triage():
            await triage(context)
        case a.Obey():
            await obey(context)
        case a.Plan():
            await plan(context)
        case a.Critique():
            await critique(context)
        case a.Implement():
            await implement(context)
        case a.TakeIn() | a.Pick() | a.Dispatch() | a.Rearm():
            with pausing_on_bad_files(context):
                await _FOR_STORIES[type(action)](context)
        case a.Check():
            await check(context)
        case a.Deliver():
            await deliver(context)
        case a.ReadCi():
            return await read_ci(context)
        case a.Rerun():
            await rerun(context, action)
        case a.Review():
            await review(context)
        case a.TryOutsideDraft():
            await draft.try_outside_draft(context)
        case a.ReturnToDraft():
            await draft.return_to_draft(context)
        case a.DeclareReady():
            await draft.declare_ready(context)
        case a.Merge():
            await merge(context)
        case a.Park():
            await park(context, action)
        case a.Stop():
            await stop(context)
    return None


def _needs_news(action: a.Action, context: Context) -> bool:
    """Polling CI changes nothing on the forge, so it can go with older news, and fewer requests."""
    is_polling = isinstance(action, a.ReadCi) and context.head.verdict and not context.is_watched
    is_recent = context.now() - context.caught_up_at < _POLLING_NEWS_SECONDS
    return not isinstance(action, a.Stop) and not (is_polling and is_recent)
