"""The servers that are running, and the repositories that each works on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from undraft.store.leases import LEASE_SECONDS, is_held, new_holder
from undraft.store.store import Store
from undraft.store.tables import workers


def served_repositories(store: Store) -> set[str]:
    now = store.clock.now()
    return {name for row in store.read(sa.select(workers)) if is_held(row, now) for name in row.repositories}


@dataclass
class Presence:
    """One server's row, and what it last read of the others."""

    store: Store
    repositories: Collection[str]
    holder: str = field(default_factory=new_holder)
    watched: set[str] = field(default_factory=set)
    """The repositories that it polls for all: those of which it is the longest-running server."""
    _rows: list[sa.Row[Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._started_at = self.store.clock.now()

    def renew(self) -> None:
        store, now = self.store, self.store.clock.now()
        own = {"machine": store.home.machine, "repositories": list(self.repositories), "started_at": self._started_at}
        store.upsert(workers, holder=self.holder, held_until=now + LEASE_SECONDS, **own)
        self._rows = store.read(sa.select(workers).order_by(workers.c.started_at, workers.c.holder))
        running = [row for row in self._rows if is_held(row, now)]
        first = {name: row.holder for row in reversed(running) for name in row.repositories}
        self.watched = {name for name, holder in first.items() if holder == self.holder}

    def is_expected(self, machine: str, repository: str) -> bool:
        """A server that has stopped is expected back for as long as a lease lasts, so a restart loses no run."""
        now = self.store.clock.now()
        return any(
            row.machine == machine and repository in row.repositories and (row.held_until > now or is_held(row, now))
            for row in self._rows
        )

    def forget_the_gone(self) -> set[str]:
        """Returns the holders that remain."""
        now = self.store.clock.now()
        rows = self.store.read(sa.select(workers))
        gone = [row.holder for row in rows if row.held_until < now - 10 * LEASE_SECONDS and not is_held(row, now)]
        self.store.write(sa.delete(workers).where(workers.c.holder.in_(gone)))
        return {row.holder for row in rows} - set(gone)
