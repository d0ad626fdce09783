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


class LeaseLostError(Exception):
    """Another process owns the run now."""


@dataclass(frozen=True)
class Lease:
    store: Store
    run_id: str
    holder: str

    @classmethod
    def take(cls, store: Store, run_id: str) -> Self | None:
        [row] = store.runs(runs.c.id == run_id)
        if is_held(row, store.clock.now()):
            return None
        holder = new_holder()
        unchanged = (runs.c.holder == row.holder, runs.c.held_until == row.held_until)
        taken = sa.update(runs).where(runs.c.id == run_id, *unchanged)
        until = store.clock.now() + LEASE_SECONDS
        return cls(store, run_id, holder) if store.write(taken.values(holder=holder, held_until=until)) else None

    @property
    def is_ours(self) -> sa.ColumnElement[bool]:
        return (runs.c.id == self.run_id) & (runs.c.holder == self.holder)

    def renew(self) -> None:
        until = self.store.clock.now() + LEASE_SECONDS
        if not self.store.write(sa.update(runs).where(self.is_ours).values(held_until=until)):
            raise LeaseLostError

    def release(self) -> None:
        self.store.write(sa.update(runs).where(self.is_ours).values(holder=None, held_until=None))


def new_holder() -> str:
    return f"{_machine()} {os.getpid()} {_birth(os.getpid())} {uuid.uuid4().hex[:8]}"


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
