"""Driving one run from a terminal, or following it while another process drives."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from undraft.actions.context import Context
from undraft.engine.advance import advance
from undraft.rules.events import Stopping
from undraft.store.leases import Lease, LeaseLostError

_LOOK_SECONDS = 0.25
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stop_signals() -> list[signal.Signals]:
    """A hang-up that we were told to ignore, as by nohup, stays ignored."""
    return [number for number in _SIGNALS if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN]


async def drive(context: Context, *, is_served: Callable[[], bool] = lambda: False) -> None:
    """Returns when the run is at rest, or when Ctrl-C detaches from a run that is not ours to stop.

    While a server works on the run's repository, this only follows.
    """
    journal, loop = context.journal, asyncio.get_running_loop()
    interrupted = asyncio.Event()

    def interrupt() -> None:
        if interrupted.is_set():
            os.write(
                2, f"\nStopped at once; nothing was deleted. Continue with: undraft resume {journal.run.id}\n".encode()
            )
            os._exit(1)
        interrupted.set()
        if journal.lease and not journal.run.stopping and not journal.run.is_at_rest:
            journal.append(Stopping(ending="failed", reason="interrupted"))

    handled = stop_signals()
    for number in handled:
        loop.add_signal_handler(number, interrupt)
    try:
        while not interrupted.is_set():
            journal.lease = None if is_served() else Lease.take(context.store, journal.run.id)
            if journal.lease:
                with suppress(LeaseLostError):
                    await _drive_to_rest(context, journal.lease)
            journal.refresh()
            if journal.run.is_at_rest:
                return
            await context.store.clock.sleep(_LOOK_SECONDS)
    finally:
        for number in handled:
            loop.remove_signal_handler(number)


async def _drive_to_rest(context: Context, lease: Lease) -> None:
    journal, clock = context.journal, context.store.clock
    try:
        while wake_at := await advance(context):
            # Short naps against the wall clock notice both a person's word and a laptop that has slept.
            known, naps = len(journal.run.events), 0
            while len(journal.run.events) == known and clock.now() < wake_at and naps < 20:
                await clock.sleep(min(_LOOK_SECONDS, wake_at - clock.now()))
                journal.refresh()
                naps += 1
            lease.keep()
    finally:
        journal.lease = None
        lease.release()
