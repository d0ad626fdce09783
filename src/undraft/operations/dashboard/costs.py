"""What agent calls have cost. A call that reported nothing is counted as unknown, never as free."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

import sqlalchemy as sa

from undraft.rules.run import Run
from undraft.rules.units import Call, Cost
from undraft.store.store import Store, midnight
from undraft.store.tables import spend

Costs = dict[str, Cost]
"""By repository."""


@dataclass(frozen=True)
class Spending:
    days: dict[date, Costs]
    """Oldest first, in the time zone of the day's cap."""

    @property
    def repositories(self) -> Costs:
        """Dearest first."""
        names = sorted({name for costs in self.days.values() for name in costs})
        totals = {name: add_up(costs[name] for costs in self.days.values() if name in costs) for name in names}
        return dict(sorted(totals.items(), key=lambda item: -item[1].known_usd))

    @property
    def total(self) -> Cost:
        return add_up(cost for costs in self.days.values() for cost in costs.values())


def add_up(costs: Iterable[Cost]) -> Cost:
    known_usd, calls, unknown_calls = 0.0, 0, 0
    for cost in costs:
        known_usd, calls = known_usd + cost.known_usd, calls + cost.calls
        unknown_calls += cost.unknown_calls
    return Cost(known_usd, calls, unknown_calls)


def read_spending(store: Store, days: int) -> Spending:
    """Today and the days before it."""
    now, found = store.clock.now(), {}
    calls, priced = sa.func.count(), sa.func.count(spend.c.usd)
    usd = sa.func.coalesce(sa.func.sum(spend.c.usd), 0)
    totals = sa.select(spend.c.repository, usd.label("usd"), calls.label("calls"), (calls - priced).label("unknown"))
    for ahead in range(1 - days, 1):
        start, end = midnight(now, ahead), midnight(now, ahead + 1)
        rows = store.read(totals.where(spend.c.at >= start, spend.c.at < end).group_by(spend.c.repository))
        found[date.fromtimestamp(start)] = {row.repository: Cost(row.usd, row.calls, row.unknown) for row in rows}
    return Spending(found)


def calls_so_far(store: Store, run: Run) -> list[Call]:
    """The run's calls, with what those still running have used. The journal learns that only when they end."""
    return [
        call if call.ended_at else replace(call, cost_usd=store.spend_on(run.spend_key(number)))
        for number, call in run.calls.items()
    ]


def cost_so_far(calls: list[Call]) -> Cost:
    """A running call that has yet to report counts as unknown."""
    cost = Cost.of(calls)
    unreported = sum(call.ended_at is None and call.cost_usd is None for call in calls)
    return replace(cost, unknown_calls=cost.unknown_calls + unreported)
