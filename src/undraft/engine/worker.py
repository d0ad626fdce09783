"""A server's part in moving runs: it hands out those that are due, and takes a turn at those it is handed."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from undraft.engine.advance import ONCE_A_SLOT_IS_FREE, advance
from undraft.engine.chores import cause_of, end, log, repeat, tell_fault
from undraft.engine.connections import Connections
from undraft.engine.jobs import Jobs
from undraft.engine.slots import Slot, Slots
from undraft.forges.github.budget import Urgency, reading_as
from undraft.rules.report import reason
from undraft.rules.run import Run
from undraft.rules.text import one_line
from undraft.store import agenda
from undraft.store.journal import Journal
from undraft.store.leases import RENEW_SECONDS, Lease, LeaseLostError, is_held, is_same_process
from undraft.store.store import RunRow
from undraft.store.tables import runs
from undraft.store.workers import Presence

_SWEEP_SECONDS = 0.5
_REST_AFTER_FAULT = 15
_LONGEST_DEAFNESS = 120
_LONGEST_PAUSE = 600
_SECOND_LOOK = 20


@dataclass
class _Turn:
    task: asyncio.Task[None]
    slot: Slot
    cues: int
    first_length: int
    news: asyncio.Event = field(default_factory=asyncio.Event)

    async def until_news(self) -> None:
        with suppress(TimeoutError):
            # Not `wait_for`, which loses a cancellation that comes together with the news.
            async with asyncio.timeout(_LONGEST_DEAFNESS):
                await self.news.wait()
        self.news.clear()


class Worker:
    def __init__(self, connections: Connections, agents: int, agents_by_repository: Mapping[str, int]) -> None:
        self._connections, self._store = connections, connections.store
        self.presence = Presence(self._store, sorted(agents_by_repository))
        self.jobs = Jobs(self._store, self.presence.holder, self.presence.repositories, self._take_turn)
        self._has_work = asyncio.Event()
        self._slots = Slots(agents, agents_by_repository, self.wake)
        self._promised: dict[str, tuple[Slot, float]] = {}
        """For the runs in line whose jobs are on their way to us: each one's slot, held or not, and until when."""
        self._turns: dict[str, _Turn] = {}
        self._is_suspended = False
        self._swept_at = self._renewed_at = self._store.clock.now()
        self._wary_until = 0.0

    @property
    def is_healthy(self) -> bool:
        return self._store.clock.now() - self._swept_at < 3 * RENEW_SECONDS

    def wake(self) -> None:
        self._has_work.set()

    async def work(self) -> None:
        await asyncio.gather(
            repeat("reach the store", self._renew, RENEW_SECONDS),
            repeat("hand out runs", self._sweep, _SWEEP_SECONDS, self._has_work),
        )

    async def suspend(self) -> None:
        """End every turn and its agents. The runs stay due, and their workspaces stay as they are."""
        self._is_suspended = True
        await end(*(turn.task for turn in self._turns.values()))

    async def _renew(self) -> None:
        self.presence.renew()
        self._note_any_gap()
        self._renewed_at = self._store.clock.now()

    def _note_any_gap(self) -> None:
        """After the database was down everyone's lease has lapsed, and the others need a moment to renew theirs."""
        if (now := self._store.clock.now()) - self._renewed_at > 3 * RENEW_SECONDS:
            self._wary_until = now + 3 * RENEW_SECONDS

    async def _sweep(self) -> None:
        for run_id, (_, until) in list(self._promised.items()):
            if until < time.monotonic():
                self._promised.pop(run_id)[0].give_back()
        await self._fill_slots()
        due = agenda.due_runs(self._store, self.presence.repositories)
        self._note_any_gap()
        self._swept_at = self._store.clock.now()
        for row in due:
            if (turn := self._turns.get(row.id)) and row.cues > turn.cues:
                turn.cues = row.cues
                turn.news.set()
            elif not turn and is_same_process(row.holder, self.presence.holder):
                # The database failed as a turn took or released it, and our own leases never run out.
                Lease(self._store, row.id, row.holder, renewed_at=0).release()
            elif self._hand_out(row):
                is_ours = row.id in self._promised or row.machine == self._store.home.machine
                await self.jobs.send(row.id, is_ours=is_ours)

    async def _fill_slots(self) -> None:
        lines: defaultdict[str, deque[RunRow]] = defaultdict(deque)
        with_room = self._slots.with_room()
        for row in agenda.slot_seekers(self._store, with_room) if with_room else ():
            lines[row.repository].append(row)
        self._note_any_gap()
        handed_out = []
        while repository := self._slots.next_in_turn(name for name, line in lines.items() if line):
            row = lines[repository].popleft()
            if self._hand_out(row):
                handed_out.append(row.id)
            # One that is only looking at its news gets the slot there and then, so that none overtakes it.
            if (turn := self._turns.get(row.id)) and turn.first_length == row.length:
                turn.slot.take()
            elif row.id in self._promised:
                self._promised[row.id][0].take()
        for run_id in handed_out:
            await self.jobs.send(run_id, is_ours=True)

    def _hand_out(self, row: RunRow) -> bool:
        if row.id in self._promised or not self._may_hand_out(row) or not agenda.hand_out(self._store, row):
            return False
        if row.seeks_slot_since:
            self._promised[row.id] = Slot(self._slots, row.repository), time.monotonic() + agenda.JOB_SECONDS
        return True

    def _may_hand_out(self, row: RunRow) -> bool:
        now = self._store.clock.now()
        if row.id in self._turns or (row.queued_until or 0) > now or is_held(row, now):
            return False
        return not (row.holder and now < self._wary_until) and not self._belongs_elsewhere(row)

    def _belongs_elsewhere(self, row: RunRow) -> bool:
        """A run stays with the machine that has its workspace, its agent's session and its logs."""
        if row.machine in (None, self._store.home.machine):
            return False
        return self._store.clock.now() < self._wary_until or self.presence.is_expected(row.machine, row.repository)

    async def _take_turn(self, run_id: str) -> None:
        if self._is_suspended or run_id in self._turns:
            return
        task = asyncio.current_task()
        assert task
        slot = self._promised.pop(run_id)[0] if run_id in self._promised else None
        try:
            [row] = self._store.runs(runs.c.id == run_id)
            if not self._belongs_elsewhere(row) and (lease := Lease.take(self._store, run_id)):
                slot = slot or Slot(self._slots, row.repository)
                self._turns[run_id] = _Turn(task, slot, row.cues, row.length)
                await self._advance(row, lease, self._turns[run_id])
        except Exception as error:
            tell_fault(f"take up run {run_id}", error)
        finally:
            self._turns.pop(run_id, None)
            if slot:
                slot.give_back()
            self.wake()

    async def _advance(self, row: RunRow, lease: Lease, turn: _Turn) -> None:
        try:
            journal = Journal(self._store, row.id)
            journal.lease = lease
            context = await self._connections.context(journal)
            context.is_watched, context.until_news, context.seat = True, turn.until_news, turn.slot.seat
            with reading_as(_urgency(row)):
                wake_at, run = await advance(context, turn.slot, has_news=row.cues > 0), journal.run
            seeks_slot = wake_at == ONCE_A_SLOT_IS_FREE
            wake_at = min(wake_at or math.inf, context.now() + _longest_wait(row, run))
            wake_at = None if seeks_slot or wake_at == math.inf else wake_at
            agenda.hand_back(lease, run, cues=row.cues, wake_at=wake_at, seeks_slot=seeks_slot)
        except LeaseLostError:
            log.warning("Run %s went to another server while this one was away.", row.id)
        except BaseException as error:
            with suppress(sa.exc.SQLAlchemyError):
                lease.release(**self._after_fault(error) if isinstance(error, Exception) else {})
            raise
        else:
            if run.state != row.state and not seeks_slot:
                log.info("%s %s: %s: %s", run.id, run.ticket.name, run.state.replace("_", " "), one_line(reason(run)))

    def _after_fault(self, error: Exception) -> dict[str, object]:
        """The journal may be what failed, so the cause goes on the run's row, until a turn succeeds."""
        cause = one_line(self._connections.scrubber(cause_of(error)))
        return {"queued_until": self._store.clock.now() + _REST_AFTER_FAULT, "reason": f"the server is stuck: {cause}"}


def _urgency(row: RunRow) -> Urgency:
    """When requests run short, learning a verdict goes before the work that follows from it."""
    if not row.cues:
        return "usual"
    return "first" if row.state == "waiting" else "prompted"


def _longest_wait(before: RunRow, run: Run) -> float:
    if run.is_over:
        return math.inf
    if run.pause and not run.is_at_rest:
        # Someone may end the pause early, as by resuming another run.
        return _LONGEST_PAUSE
    # GitHub's parts lag each other, so what a cue announced may not have shown yet.
    return _SECOND_LOOK if before.cues and len(run.events) == before.length else math.inf
