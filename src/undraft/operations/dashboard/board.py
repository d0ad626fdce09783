"""Runs, grouped as a person wants them in the morning. Every query here is bounded by what is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from undraft.operations.summaries import count_runs, list_runs
from undraft.rules.states import IN_MOTION
from undraft.store.store import Store
from undraft.store.tables import pauses, runs


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    states: tuple[str, ...]


GROUPS = (
    Group("needs-you", "Needs you", ("needs_you", "failed")),
    Group("working", "Working", ("working", "queued")),
    Group("waiting", "Waiting for CI", ("waiting",)),
    Group("paused", "Paused", ("paused",)),
    Group("ready", "Ready", ("ready",)),
    Group("finished", "Finished", ("merged", "cancelled")),
)
EVERY_RUN = Group("all", "All runs", tuple(state for group in GROUPS for state in group.states))

# Each append moves its run to the top of one state in the index, so this touches one row for each state.
_LATEST = sa.select(
    *(sa.select(sa.func.max(runs.c.updated_at)).where(runs.c.state == s).scalar_subquery() for s in EVERY_RUN.states),
    sa.select(sa.func.count()).select_from(pauses).scalar_subquery(),
    sa.select(sa.func.max(pauses.c.until)).scalar_subquery(),
)


@dataclass(frozen=True)
class Listing:
    group: Group
    runs: list[dict[str, Any]]
    total: int


def read_board(store: Store, size: int) -> list[Listing]:
    counts = count_runs(store)
    totals = [sum(counts.get(state, 0) for state in group.states) for group in GROUPS]
    return [
        Listing(group, _summaries(store, _ids(group).limit(size)) if total else [], total)
        for group, total in zip(GROUPS, totals, strict=True)
    ]


def read_listing(store: Store, group: Group, words: Sequence[str], *, skip: int, size: int) -> Listing:
    """The runs of a group whose title, ticket, repository or id has each of the words."""
    columns = (runs.c.title, runs.c.ticket, runs.c.repository, runs.c.id)
    ids = _ids(group).where(*(sa.or_(*(one.icontains(word, autoescape=True) for one in columns)) for word in words))
    [(total,)] = store.read(sa.select(sa.func.count()).select_from(ids.order_by(None).subquery()))
    return Listing(group, _summaries(store, ids.offset(skip).limit(size)), total)


def board_stamp(store: Store) -> tuple[object, ...]:
    """Differs once a run or a pause has changed, and costs the same however many runs there are."""
    return tuple(store.read(_LATEST)[0])


def run_stamp(store: Store, run_id: str) -> tuple[int, bool] | None:
    """The journal's length and whether the run is in motion, or None if there is no such run."""
    return next(((row.length, row.state in IN_MOTION) for row in store.runs(runs.c.id == run_id)), None)


def _ids(group: Group) -> sa.Select[Any]:
    # Runs in motion change every few seconds, and would keep trading places.
    order = runs.c.started_at if set(group.states) <= set(IN_MOTION) else runs.c.updated_at
    is_queued = [runs.c.state == "queued"] if group.name == "working" else []
    return sa.select(runs.c.id).where(runs.c.state.in_(group.states)).order_by(*is_queued, order.desc(), runs.c.id)


def _summaries(store: Store, query: sa.Select[Any]) -> list[dict[str, Any]]:
    ids = [row.id for row in store.read(query)]
    return sorted(list_runs(store, runs.c.id.in_(ids)), key=lambda summary: ids.index(summary["id"]))
