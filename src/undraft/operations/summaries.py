"""Lists of runs. They read one row for each run and never a journal, so they stay quick."""

from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from undraft.rules.states import IN_MOTION
from undraft.store.leases import is_held
from undraft.store.store import RunRow, Store
from undraft.store.tables import runs
from undraft.store.workers import served_repositories

_SHOWN = (
    *("id", "ticket", "title", "repository", "state", "gate", "reason"),
    *("branch", "head", "url", "cost_usd", "started_at", "updated_at", "length"),
)
# By position, which is several times quicker than by name over thousands of rows.
_pick = itemgetter(*map(runs.c.keys().index, _SHOWN))


def list_runs(store: Store, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[dict[str, Any]]:
    """Newest first."""
    now, served = store.clock.now(), served_repositories(store)
    return [_summary(row, now, served) for row in store.runs(*conditions, limit=limit)]


def count_runs(store: Store) -> dict[str, int]:
    query = sa.select(runs.c.state, sa.func.count().label("amount")).group_by(runs.c.state)
    return {row.state: row.amount for row in store.read(query)}


def _summary(row: RunRow, now: float, served: set[str]) -> dict[str, Any]:
    summary = dict(zip(_SHOWN, _pick(row), strict=True))
    if summary["state"] in IN_MOTION and row.repository not in served and not is_held(row, now):
        summary["reason"] = f"nothing is driving it; continue with `undraft resume {row.id}`"
    return summary
