"""The summaries of runs, and what runs share: spend and pauses."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self, TypeVar

import sqlalchemy as sa

from undraft.store.clock import Clock, SystemClock
from undraft.store.database import open_database
from undraft.store.home import Home
from undraft.store.patience import Patience
from undraft.store.tables import pauses, runs, spend

if TYPE_CHECKING:
    from undraft.rules.events import Pause

T = TypeVar("T")
RunRow = sa.Row[Any]
_LONGEST_BACKOFF = 300


def midnight(now: float, days_ahead: int = 0) -> float:
    """The start of a day in this machine's time zone."""
    day = datetime.fromtimestamp(now) + timedelta(days=days_ahead)
    return day.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


@dataclass(frozen=True)
class Store:
    home: Home
    engine: sa.Engine
    clock: Clock
    patience: Patience = field(default_factory=Patience)

    @classmethod
    def open(cls, home: Home, clock: Clock | None = None) -> Self:
        return cls(home, open_database(home), clock or SystemClock())

    def transact(self, work: Callable[[sa.Connection], T]) -> T:
        def attempt() -> T:
            with self.engine.begin() as connection:
                return work(connection)

        return self.patience.repeat(attempt)

    def read(self, query: sa.Executable, **values: object) -> list[sa.Row[Any]]:
        return self.transact(lambda connection: list(connection.execute(query, values).all()))

    def write(self, statement: sa.Executable) -> int:
        """Returns how many rows it changed."""
        return self.transact(lambda connection: connection.execute(statement).rowcount)

    def upsert(self, table: sa.Table, **values: object) -> None:
        # Importing a dialect is slow, so only the one in use is loaded.
        insert = import_module(f"sqlalchemy.dialects.{self.engine.name}").insert
        self.write(insert(table).values(values).on_conflict_do_update(index_elements=table.primary_key, set_=values))

    def runs(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[RunRow]:
        """Newest first."""
        return self.read(sa.select(runs).where(*conditions).order_by(runs.c.started_at.desc()).limit(limit))

    def add_spend(self, repository: str, usd: float | None, now: float, call: str | None = None) -> None:
        """Record what a call has cost so far. The same `call` replaces its earlier figure."""
        self.upsert(spend, call=call or uuid.uuid4().hex, repository=repository, at=now, usd=usd)

    def spend_on(self, call: str) -> float | None:
        return next((row.usd for row in self.read(sa.select(spend.c.usd).where(spend.c.call == call))), None)

    def spend_today(self, now: float) -> float:
        return float(self.read(sa.select(sa.func.sum(spend.c.usd)).where(spend.c.at >= midnight(now)))[0][0] or 0)

    def pauses(self) -> dict[str, "Pause"]:
        """Every outage that no success has ended yet, including those whose time is up."""
        from undraft.rules.events import Pause

        rows = self.read(sa.select(pauses))
        return {row.cause: Pause(cause=row.cause, reason=row.reason, until=row.until) for row in rows}

    def pause(self, cause: str, reason: str, until: float | None) -> bool:
        """Pause all that needs `cause`; with no known end, for longer each time. True when the outage is new."""
        now = self.clock.now()
        earlier = self.read(sa.select(pauses).where(pauses.c.cause == cause))
        if earlier and earlier[0].until > max(now, until or 0):
            return False
        strikes = earlier[0].strikes + 1 if earlier else 1
        until = until if until and until > now else now + min(2 ** min(strikes, 10), _LONGEST_BACKOFF)
        self.upsert(pauses, cause=cause, reason=reason, until=until, strikes=strikes)
        return not earlier

    def end_pause(self, cause: str, if_until: float) -> None:
        """`if_until` keeps a pause that another run has renewed meanwhile."""
        self.write(sa.delete(pauses).where(pauses.c.cause == cause, pauses.c.until == if_until))
