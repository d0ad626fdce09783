"""Which of many runs have something to look at.

    pulse = Pulse(client)                     # one for each client
    pulse.watch(run_id, Watch(repository, issue=7, pull=8, base="main"))     # again whenever that changes
    while True:                               # start a poll every INTERVAL seconds, however long the last one took
        for run_id, mark in (await pulse.poll()).items():
            if mark != stored_mark(run_id):   # store it, then have the run look
                ...

A fingerprint depends on GitHub's state alone, so stored ones still hold after a restart and on another machine: of
10,000 parked runs, only those wake that something happened to. It says "look now" and no more: our own posts change
it too, as does a changed `Watch`. A run still needs its own timers, for a grace or a timeout that passes in silence.
"""

from undraft.forges.github.pulse.pulse import INTERVAL, Pulse
from undraft.forges.github.pulse.queries import Watch

__all__ = ["INTERVAL", "Pulse", "Watch"]
