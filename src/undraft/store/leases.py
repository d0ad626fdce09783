"""A lease is the only ownership of a run. Its holder's appends are checked against it."""

import os
import socket
import uuid
from dataclasses import dataclass
from typing import Self

import psutil
import sqlalchemy as sa

from undraft.store.store import RunRow, Store
from undraft.store.tables import runs

LEASE_SECONDS = 30
RENEW_SECONDS = 5


class LeaseLostError(Exception):
    """Another process owns the run now."""


@dataclass
class Lease:
    store: Store
    run_id: str
    holder: str
    renewed_at: float

    @classmethod
    def take(cls, store: Store, run_id: str) -> Self | None:
        [row] = store.runs(runs.c.id == run_id)
        if is_held(row, now := store.clock.now()):
            return None
        lease = cls(store, run_id, new_holder(), now)
        unchanged = (runs.c.id == run_id) & (runs.c.holder == row.holder) & (runs.c.held_until == row.held_until)
        taken = {"holder": lease.holder, "held_until": now + LEASE_SECONDS, "queued_until": None}
        return lease if store.write(sa.update(runs).where(unchanged | lease.is_ours).values(taken)) else None

    @property
    def is_ours(self) -> sa.ColumnElement[bool]:
        return (runs.c.id == self.run_id) & (runs.c.holder == self.holder)

    def keep(self) -> None:
        """Raises unless the run is ours for a good while yet. It seldom writes, so call it freely."""
        # By the wall clock, which counts the time that the machine slept.
        if not 0 <= (now := self.store.clock.now()) - self.renewed_at < RENEW_SECONDS:
            if not self.store.write(sa.update(runs).where(self.is_ours).values(held_until=now + LEASE_SECONDS)):
                raise LeaseLostError
            self.renewed_at = now

    def release(self, **also: object) -> None:
        freed = {"holder": None, "held_until": None, "queued_until": None}
        self.store.write(sa.update(runs).where(self.is_ours).values(freed | also))


def new_holder() -> str:
    return f"{_machine()} {os.getpid()} {_birth(os.getpid())} {uuid.uuid4().hex[:8]}"


def is_same_process(holder: str | None, other: str) -> bool:
    return holder is not None and holder.rpartition(" ")[0] == other.rpartition(" ")[0]


def is_held(row: RunRow, now: float) -> bool:
    """On this machine the holder's process is the truth: a crash frees the run at once, and a sleep does not."""
    if row.holder is None:
        return False
    machine, pid, birth, _ = row.holder.rsplit(" ", 3)
    return _birth(int(pid)) == birth if machine == _machine() else bool(row.held_until > now)


def _machine() -> str:
    # Containers can share a host name and still not see each other's processes.
    return f"{socket.gethostname()}/{os.path.realpath('/proc/self/ns/pid').rpartition('/')[2]}"


def _birth(pid: int) -> str | None:
    """Tells a process from a later one with the same id."""
    try:
        process = psutil.Process(pid)
        # Linux counts from boot, and its boot time shifts whenever the clock is set.
        born = process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{born:.2f}"
    except psutil.Error:
        return None
