"""A run's append-only journal."""

from collections.abc import Callable
from itertools import count
from typing import Any, Self

import sqlalchemy as sa

from undraft.rules.decide import wants_an_agent
from undraft.rules.errors import InputError
from undraft.rules.events import EVENT_KINDS, Event, RunStarted, WorkspaceReady
from undraft.rules.report import reason
from undraft.rules.run import Run
from undraft.rules.text import storable
from undraft.store.leases import Lease, LeaseLostError
from undraft.store.store import Store
from undraft.store.tables import events, runs


class Journal:
    """Reads a run and appends to it. Without a lease, only a person's word may be appended."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        self.lease: Lease | None = None
        self.run = Run.from_journal(store.transact(lambda connection: _read(connection, run_id, after=0)))

    @classmethod
    def start(cls, store: Store, started: RunStarted) -> Self:
        """Start a run, or return the ticket's open run if another process was first."""
        ticket = started.place.repository, started.ticket.name
        return cls.start_once(store, started) or cls.find_open(store, *ticket) or cls.start(store, started)

    @classmethod
    def start_once(cls, store: Store, started: RunStarted, *claims: sa.Insert) -> Self | None:
        """None if the ticket has an open run, or one of `claims` is taken."""
        run = Run(started.model_copy(update={"at": store.clock.now()}))
        inserts = (sa.insert(runs).values(_summary(run)), sa.insert(events).values(_row(run.id, 1, run.start)), *claims)
        try:
            store.transact(lambda connection: [connection.execute(insert) for insert in inserts])
        except sa.exc.IntegrityError:
            return None
        return cls(store, run.id)

    @classmethod
    def find_open(cls, store: Store, repository: str, ticket: str) -> Self | None:
        return next((cls(store, row.id) for row in store.runs(runs.c.claim == _claim(repository, ticket))), None)

    def refresh(self) -> None:
        """Take in what other processes have appended."""
        self.store.transact(self._catch_up)

    def append(self, *new: Event, check: Callable[[Run], object] | None = None) -> None:
        """`check` sees the run as it is under the lock, and raises if the events no longer apply."""
        now = self.store.clock.now()
        stamped = [event.model_copy(update={"at": now}) for event in new]
        attempts = count()
        self.store.patience.repeat(lambda: self._append(stamped, check, now, is_repeat=next(attempts) > 0))

    def _append(self, new: list[Event], check: Callable[[Run], object] | None, now: float, *, is_repeat: bool) -> None:
        run_id, before = self.run.id, len(self.run.events)
        this_run = self.lease.is_ours if self.lease else runs.c.id == run_id
        known = None
        try:
            with self.store.engine.begin() as connection:
                # Writing first takes the run's lock, on SQLite and Postgres alike.
                if not connection.execute(sa.update(runs).where(this_run).values(updated_at=now)).rowcount:
                    raise LeaseLostError
                self._catch_up(connection)
                # An earlier attempt was committed, and only its answer was lost.
                if is_repeat and any(event.at == now for event in self.run.events[before:]):
                    return
                if check:
                    check(self.run)
                known = len(self.run.events)
                for event in new:
                    self.run.apply(event)
                    connection.execute(sa.insert(events), _row(run_id, len(self.run.events), event))
                summary = _summary(self.run)
                if any(isinstance(event, WorkspaceReady) for event in new):
                    summary["machine"] = self.store.home.machine
                connection.execute(sa.update(runs).where(this_run), summary)
        except BaseException:
            if known:
                # In place, since actions hold on to the run.
                vars(self.run).update(vars(Run.from_journal(self.run.events[:known])))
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
        "title": storable(run.ticket.title),
        "reason": storable(reason(run)),
        "state": run.state,
        "gate": run.parked.gate if run.parked else None,
        "branch": run.branch,
        "base": run.base,
        "issue": run.ticket.number,
        "pull": run.pull and run.pull.number,
        "url": run.pull and run.pull.url,
        "head": run.head and run.head.commit,
        "cost_usd": run.cost.usd,
        "started_at": run.start.at,
        "updated_at": run.events[-1].at,
        "length": len(run.events),
        "due_at": None if run.is_at_rest else run.events[-1].at,
        # Kept with the journal, or runs that start, wake or are recovered together would race each other into line.
        "seeks_slot_since": run.start.at if wants_an_agent(run) else None,
    }
