"""Moving one run forward until it has to wait. The caller holds its lease."""

import asyncio
import math
import traceback
from contextlib import suppress

import sqlalchemy as sa

from undraft.actions.ask import CapReachedError, close_interrupted_calls
from undraft.actions.catch_up import hear
from undraft.actions.context import Context
from undraft.actions.notify import notify
from undraft.actions.perform import perform
from undraft.engine.chores import end, is_cancelled
from undraft.engine.slots import Slot
from undraft.forges.fence import fence
from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.decide import CALLS_AN_AGENT, Limits, decide, needs
from undraft.rules.errors import OutageError, UndraftError
from undraft.rules.run import Run
from undraft.store.leases import LeaseLostError
from undraft.store.tables import runs
from undraft.workspace.process import end_orphans

_LISTEN_SECONDS = 0.25
ONCE_A_SLOT_IS_FREE = math.inf


async def advance(context: Context, slot: Slot | None = None, *, has_news: bool = False) -> float | None:
    """Returns when to call again, or None when the run is at rest. With no `slot`, agents are not rationed."""
    journal, store = context.journal, context.store
    journal.refresh()
    for folder in (context.workspace.scratch, context.side_folder):
        await end_orphans(folder)
    _set_aside_an_outdated_workspace(context)
    has_looked = False
    while True:
        close_interrupted_calls(context)
        limits = Limits(store.pauses(), has_free_slot=not slot or slot.is_held)
        action = decide(journal.run, limits, context.now())
        if slot and not isinstance(action, (a.Note, *CALLS_AN_AGENT)):
            slot.give_back()
        # A run that is held up still looks at its news, which may be a word to stop.
        owes_a_look = has_news and not has_looked
        match action:
            case a.Note():
                journal.append(action.event)
            case a.Sleep() if not owes_a_look or _is_cut_off(journal.run):
                return action.until
            case a.Rest():
                return None
            case a.Watch() if has_looked:
                return None
            case a.AwaitSlot() if not owes_a_look:
                return ONCE_A_SLOT_IS_FREE
            case _:
                has_looked = True
                wake_at = await _attempt(action, context, limits)
                # A person's word that came in meanwhile must not wait as well.
                if wake_at and decide(journal.run, limits, context.now()) == action:
                    return wake_at


def _is_cut_off(run: Run) -> bool:
    return bool(run.pause and run.pause.cause == run.place.host)


def _set_aside_an_outdated_workspace(context: Context) -> None:
    """Another machine has worked on the run since. What is here may be the only copy of something, so it stays."""
    if context.workspace.exists:
        [row], root = context.store.runs(runs.c.id == context.run.id), context.workspace.root
        if row.machine not in (None, context.store.home.machine):
            root.rename(root.with_name(f"{root.name}-left-{context.now():.0f}"))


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
        # `decide` pauses the run, unless the action was one that pauses do not hold up.
        pause = context.store.pauses().get(outage.cause)
        return pause.until if pause and (outage.cause not in needed or isinstance(action, a.Watch)) else None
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
            if limits.pauses[cause].until <= context.now():
                context.store.end_pause(cause, if_until=limits.pauses[cause].until)
        return wake_at
    return None


async def _perform_until_stopped(action: a.Action, context: Context) -> float | None:
    """Keep the lease alive while an action runs, and cut the action short when the run is told to stop."""
    journal, lease = context.journal, context.journal.lease
    assert lease
    lease.keep()
    with fence(lease.keep):
        performing = asyncio.create_task(perform(action, context))
    listening = asyncio.create_task(_keep_listening(context, is_due=not isinstance(action, a.Stop | a.Merge)))
    try:
        while not (await asyncio.wait([performing], timeout=_LISTEN_SECONDS))[0]:
            # A database that restarts must not cost an hour of an agent's work.
            with suppress(sa.exc.OperationalError):
                journal.refresh()
                lease.keep()
            if journal.run.stopping and not isinstance(action, a.Stop):
                return None
        return performing.result()
    finally:
        await end(performing, listening)


async def _keep_listening(context: Context, *, is_due: bool) -> None:
    """People may cancel or close from the forge while an agent works."""
    while is_due and not is_cancelled():
        await context.until_news()
        with suppress(UndraftError, sa.exc.OperationalError):
            await hear(context)


def _bug(context: Context, error: Exception) -> str:
    log = context.logs / "bug.log"
    with suppress(OSError):
        log.write_text(context.scrubber("".join(traceback.format_exception(error))))
    return f"a bug in Undraft: {error!r}; the traceback is in {log}"
