"""Which runs a server should take up. This is the truth: a job only carries a run's id, and may be lost or repeated."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from undraft.rules.report import reason
from undraft.rules.run import Run
from undraft.rules.text import storable
from undraft.store.leases import Lease
from undraft.store.store import RunRow, Store
from undraft.store.tables import runs

JOB_SECONDS = 20
"""A run whose job has not begun by then is handed out again."""
_MOST_AT_ONCE = 200

# These are asked twice a second, and building one takes longer than running it.
_OWNERSHIP = runs.c["machine", "holder", "held_until", "queued_until"]
_BRIEF = sa.select(*runs.c["id", "repository", "length", "cues", "seeks_slot_since"], *_OWNERSHIP).where(
    # The concatenation keeps SQLite from preferring the repository's index, which may cover every run.
    (runs.c.repository + "").in_(sa.bindparam("repositories", expanding=True))
)
_WAYS_TO_BE_DUE = (runs.c.due_at <= sa.bindparam("now"), runs.c.cues > 0)
# Two questions, since each has an index and their disjunction has none.
_DUE_IDS = sa.union(*(sa.select(runs.c.id).where(one) for one in _WAYS_TO_BE_DUE))
_DUE = _BRIEF.where(runs.c.id.in_(_DUE_IDS)).order_by(runs.c.due_at.nulls_last()).limit(_MOST_AT_ONCE)
_IS_AWAKE = sa.or_(runs.c.due_at.is_(None), *_WAYS_TO_BE_DUE)
_SEEKING = _BRIEF.where(runs.c.seeks_slot_since > 0, _IS_AWAKE).order_by(runs.c.seeks_slot_since)


def due_runs(store: Store, repositories: Collection[str]) -> list[RunRow]:
    """The longest overdue first, and then those at rest that have news."""
    return store.read(_DUE, repositories=list(repositories), now=store.clock.now())


def slot_seekers(store: Store, repositories: Collection[str]) -> list[RunRow]:
    """Oldest first, so that work which has begun is finished before more begins."""
    return store.read(_SEEKING, repositories=list(repositories), now=store.clock.now())


def hand_out(store: Store, row: RunRow) -> bool:
    """True for the one caller that should now send a job. The run is due from here on, in case that job is lost."""
    now = store.clock.now()
    unchanged = (runs.c.id == row.id, runs.c.holder == row.holder, runs.c.queued_until == row.queued_until)
    handed = {"queued_until": now + JOB_SECONDS, "due_at": now}
    return bool(store.write(sa.update(runs).where(*unchanged).values(handed)))


def hand_back(lease: Lease, run: Run, *, cues: int, wake_at: float | None, seeks_slot: bool = False) -> None:
    """Release a run whose known events and `cues` are answered. Whatever came since keeps it due."""
    answered: dict[str, Any] = {"due_at": wake_at, "state": run.state, "reason": storable(reason(run))}
    if seeks_slot:
        answered |= {"state": "queued", "reason": "waiting for an agent's slot"}
    is_unchanged = runs.c.length == len(run.events)
    values = {name: sa.case((is_unchanged, new), else_=runs.c[name]) for name, new in answered.items()}
    lease.release(cues=runs.c.cues - cues, **values)


def wake_paused(store: Store) -> None:
    store.write(sa.update(runs).where(runs.c.state == "paused").values(due_at=store.clock.now()))


def cue(store: Store, *conditions: sa.ColumnElement[bool]) -> None:
    """Have the open runs that match look at the forge."""
    store.write(sa.update(runs).where(runs.c.claim.is_not(None), *conditions).values(cues=runs.c.cues + 1))


def cue_changed(store: Store, marks: Mapping[str, str]) -> None:
    """Cue each run whose fingerprint on the forge is not the stored one."""
    changed = sa.update(runs).where(runs.c.id == sa.bindparam("run"), runs.c.mark.is_distinct_from(sa.bindparam("new")))
    statement = changed.values(mark=sa.bindparam("new"), cues=runs.c.cues + 1)
    if rows := [{"run": run_id, "new": marks[run_id]} for run_id in sorted(marks)]:
        store.transact(lambda connection: connection.execute(statement, rows))
