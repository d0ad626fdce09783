"""Looking at the pull request before each action, since people act on it too."""

from undraft.actions.context import Context, RunFailedError
from undraft.rules import events as e


async def catch_up(context: Context) -> bool:
    """Returns whether there was news, which may change what comes next."""
    run = context.run
    if not run.pull:
        return False
    pull = context.seen_pull = await context.forge.pull(run.pull.number)
    if pull.state != "open":
        ending: e.Ending = "merged" if pull.state == "merged" else "cancelled"
        context.journal.append(e.Stopping(ending=ending, reason=f"the pull request was {pull.state}", may_push=False))
        return True
    if pull.base != run.base:
        raise RunFailedError(f"the pull request targets {pull.base}, but this run's base is {run.base}")
    if pull.head == context.head.commit:
        return False
    # A pull request's head lags a push, so git settles whether the branch really moved.
    tip, _ = await context.fetch_tips()
    if not tip or tip == context.head.commit:
        return False
    context.journal.append(e.HeadMoved(commit=tip, is_draft=pull.is_draft))
    return True
