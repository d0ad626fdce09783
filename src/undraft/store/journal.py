"""A run's append-only journal."""

from collections.abc import Callable
from typing import Any, Self

import sqlalchemy as sa

from undraft.rules.errors import InputError
from undraft.rules.events import EVENT_KINDS, Event, RunStarted
from undraft.rules.report import reason
from undraft.rules.run import Run
from undraft.store.leases import Lease, LeaseLostError
from undraft.store.store import Store
from undraft.store.tables import events, runs


class Journal:
    """Reads a run and appends to it. Without a lease, only a person's word may be appended."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        self.lease: Lease | None = None
        with store.engine.connect() as connection:
            self.run = Run.from_journal(_read(connection, run_id, after=0))

    @classmethod
    def start(cls, store: Store, started: RunStarted) -> Self:
        """Start a run, or return the ticket's open run if another process was first."""
        run = Run(started.model_copy(update={"at": store.clock.now()}))
        try:
            with store.engine.begin() as connection:
                connection.execute(sa.insert(runs).values(_summary(run)))
                connection.execute(sa.insert(events).values(_row(run.id, 1, run.start)))
        except sa.exc.IntegrityError:
            return cls.find_open(store, run.place.repository, run.ticket.name) or cls.start(store, started)
        return cls(store, run.id)

    @classmethod
    def find_open(cls, store: Store, repository: str, ticket: str) -> Self | None:
        return next((cls(store, row.id) for row in store.runs(runs.c.claim == _claim(repository, ticket))), None)

    def refresh(self) -> None:
        """Take in what other processes have appended."""
        with self.store.engine.connect() as connection:
            self._catch_up(connection)

    def append(self, *new: Event, check: Callable[[Run], object] | None = None) -> None:
        """`check` sees the run as it is under the lock, and raises if the events no longer apply."""
        run_id, now = self.run.id, self.store.clock.now()
        this_run = self.lease.is_ours if self.lease else runs.c.id == run_id
        known = None
        try:
            with self.store.engine.begin() as connection:
                # Writing first takes the run's lock, on SQLite and Postgres alike.
                if not connection.execute(sa.update(runs).where(this_run).values(updated_at=now)).rowcount:
                    raise LeaseLostError
                self._catch_up(connection)
                if check:
                    check(self.run)
                known = len(self.run.events)
                for event in new:
                    self.run.apply(event.model_copy(update={"at": now}))
                    connection.execute(sa.insert(events), _row(run_id, len(self.run.events), self.run.events[-1]))
                connection.execute(sa.update(runs).where(this_run), _summary(self.run))
        except BaseException:
            if known:
                self.run = Run.from_journal(self.run.events[:known])
            raise

    def _catch_up(self, connection: sa.Connection) -> None:
        for event in _read(connection, self.run.id, after=len(self.run.events)):
            self.run.apply(event)


def _read(connection: sa.Connection, run_id: str, after: int) -> list[Event]:
    query = sa.select(events).where(events.c.run_id == run_id, events.c.position > after).order_by(events.c.position)
    found = []
    for row in connection.execute(query):
        kind = EVENT_KINDS.get(row.kind)
        if kind is None or row.version > kind.version:
            raise InputError(f"Run {run_id} was written by a newer Undraft. Upgrade Undraft to open it.")
        found.append(kind.model_validate_json(row.data))
    return found


def _row(run_id: str, position: int, event: Event) -> dict[str, Any]:
    data = event.model_dump_json()
    return {"run_id": run_id, "position": position, "kind": event.kind, "version": event.version, "data": data}


def _claim(repository: str, ticket: str) -> str:
    return f"{repository}\n{ticket}"


def _summary(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "repository": run.place.repository,
        "ticket": run.ticket.name,
        "claim": None if run.is_over else _claim(run.place.repository, run.ticket.name),
        # Postgres refuses a NUL in text.
        "title": run.ticket.title.replace("\0", ""),
        "reason": reason(run).replace("\0", ""),
        "state": run.state,
        "gate": run.parked.gate if run.parked else None,
        "branch": run.branch,
        "issue": run.ticket.number,
        "pull": run.pull and run.pull.number,
        "url": run.pull and run.pull.url,
        "head": run.head and run.head.commit,
        "cost_usd": run.cost.usd,
        "started_at": run.start.at,
        "updated_at": run.events[-1].at,
        "length": len(run.events),
        "due_at": None if run.is_at_rest else run.events[-1].at,
    }
