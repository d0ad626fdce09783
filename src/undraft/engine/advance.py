"""Moving one run forward until it has to wait. The caller holds its lease."""

import asyncio
import traceback
from contextlib import suppress

import sqlalchemy as sa

from undraft.actions.ask import CapReachedError, close_interrupted_calls
from undraft.actions.catch_up import hear
from undraft.actions.context import Context
from undraft.actions.notify import notify
from undraft.actions.perform import perform
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.decide import Limits, decide, needs
from undraft.rules.errors import OutageError, UndraftError
from undraft.store.leases import LEASE_SECONDS, LeaseLostError
from undraft.workspace.process import end_orphans

_LISTEN_SECONDS = 0.25


async def advance(context: Context) -> float | None:
    """Returns when to call again, or None when the run is at rest."""
    journal, store = context.journal, context.store
    journal.refresh()
    for folder in (context.workspace.scratch, context.side_folder):
        await end_orphans(folder)
    has_looked = False
    while True:
        close_interrupted_calls(context)
        limits = Limits(store.pauses())
        action = decide(journal.run, limits, context.now())
        match action:
            case a.Note():
                journal.append(action.event)
            case a.Sleep():
                return action.until
            case a.Rest():
                return None
            case a.Watch() if has_looked:
                return None
            case _:
                has_looked = True
                if wake_at := await _attempt(action, context, limits):
                    return wake_at


async def _attempt(action: a.Action, context: Context, limits: Limits) -> float | None:
    """Perform an action, and turn whatever goes wrong into something that `decide` can see."""
    journal, needed = context.journal, needs(context.run, action)
    try:
        wake_at = await _perform_until_stopped(action, context)
    except (LeaseLostError, sa.exc.SQLAlchemyError):
        # With no journal to write to there is nothing safe to do. The next start continues as after a crash.
        raise
    except OutageError as outage:
        if context.store.pause(outage.cause, context.scrubber(str(outage)), outage.until):
            await notify(context, "Undraft: Paused", f"{outage}\nRuns that need {outage.cause} go on by themselves.")
        return None if outage.cause in needed else context.store.pauses()[outage.cause].until
    except CapReachedError as cap:
        journal.append(e.CapReached(reason=str(cap)))
    except Exception as error:
        reason = context.scrubber(str(error) if isinstance(error, UndraftError | OSError) else _bug(context, error))
        if isinstance(action, a.Stop):
            journal.append(e.Stopped(kept_workspace=str(context.workspace.tree), problems=(reason,)))
        else:
            journal.append(e.Stopping(ending="failed", reason=reason))
    else:
        for cause in limits.pauses.keys() & needed:
            context.store.end_pause(cause, if_until=limits.pauses[cause].until)
        return wake_at
    return None


async def _perform_until_stopped(action: a.Action, context: Context) -> float | None:
    """Keep the lease alive while an action runs, and cut the action short when the run is told to stop."""
    journal, loop = context.journal, asyncio.get_running_loop()
    assert journal.lease
    performing = asyncio.create_task(perform(action, context))
    listening = asyncio.create_task(_keep_listening(context, is_due=not isinstance(action, a.Stop | a.Merge)))
    renewed = loop.time()
    try:
        while not (await asyncio.wait([performing], timeout=_LISTEN_SECONDS))[0]:
            # A database that restarts must not cost an hour of an agent's work.
            with suppress(sa.exc.OperationalError):
                journal.refresh()
                if loop.time() - renewed > LEASE_SECONDS / 6:
                    journal.lease.renew()
                    renewed = loop.time()
            if journal.run.stopping and not isinstance(action, a.Stop):
                return None
        return performing.result()
    finally:
        performing.cancel()
        listening.cancel()
        await asyncio.gather(performing, listening, return_exceptions=True)


async def _keep_listening(context: Context, *, is_due: bool) -> None:
    """People may cancel or close from the forge while an agent works."""
    while is_due:
        await context.until_news()
        with suppress(UndraftError, sa.exc.OperationalError):
            await hear(context)


def _bug(context: Context, error: Exception) -> str:
    log = context.logs / "bug.log"
    with suppress(OSError):
        log.write_text(context.scrubber("".join(traceback.format_exception(error))))
    return f"a bug in Undraft: {error!r}; the traceback is in {log}"
