"""A run, as its journal tells it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from undraft.rules import events as e
from undraft.rules import replay
from undraft.rules.calls import CallResult
from undraft.rules.pulls import PullRequest
from undraft.rules.remarks import Inheritance, Remark
from undraft.rules.secrets import Withheld
from undraft.rules.settings import PlanMode
from undraft.rules.states import IN_MOTION, State
from undraft.rules.stories.progress import Progress
from undraft.rules.units import Call, Cost, Head, Unit


@dataclass
class Run:
    start: e.RunStarted
    events: list[e.Event] = field(default_factory=list)
    units: list[Unit] = field(default_factory=lambda: [Unit()])
    calls: dict[int, Call] = field(default_factory=dict)
    results: dict[str, CallResult] = field(default_factory=dict)
    """Finished calls by key, which an action that runs again takes instead of paying twice."""
    step: int = 0
    """Counts the results that were used. It is part of each call's key, so that new work gets new calls."""
    pull: PullRequest | None = None
    head: Head | None = None
    is_draft: bool = True
    had_ci: str | None = None
    """The first head on which CI reported."""
    workspace_tip: str | None = None
    has_unpushed_work: bool = False
    withheld: tuple[Withheld, ...] = ()
    released: tuple[str, ...] = ()
    kept_workspace: str | None = None
    is_ready: bool = False
    parked: e.Parked | None = None
    shown: e.Parked | None = None
    """The gate that a person was last shown, for as long as an approval can still mean it."""
    inbox: dict[str, Remark] = field(default_factory=dict)
    has_news_since_stop: bool = False
    hold: e.Held | None = None
    """Someone objects, so nothing is merged until a later approval."""
    edit: e.TicketEdited | None = None
    """An edit of the ticket that is yet to be taken or turned down."""
    pause: e.Pause | None = None
    stopping: e.Stopping | None = None
    stopped: e.Stopped | None = None

    def __post_init__(self) -> None:
        self.id, self.place, self.ticket = self.start.id, self.start.place, self.start.ticket
        self.base, self.branch = self.start.base, self.start.branch
        self.settings, self.flags = self.start.settings, self.start.flags
        self.heard, self.latest_digest = set(self.start.heard), self.ticket.digest
        self.stories = Progress(self.start.spec, self.units) if self.start.spec else None
        self.unit.task = None if self.stories else self.unit.task
        self.unit.planning.is_owed = not self.stories and self.plan_mode != "none"
        self.events.append(self.start)
        if self.start.pull:
            replay.adopt(self, self.start.pull, self.start.at)
        replay.inherit(self, self.start.inheritance, self.start.at)

    @classmethod
    def from_journal(cls, events: Sequence[e.Event]) -> Self:
        assert isinstance(events[0], e.RunStarted)
        run = cls(events[0])
        for event in events[1:]:
            run.apply(event)
        return run

    def after(self, event: e.Event) -> Self:
        """The run as it will be, leaving this one as it is."""
        return self.from_journal([*self.events, event])

    @property
    def unit(self) -> Unit:
        return self.units[-1]

    @property
    def brief(self) -> str:
        """What the work in hand must do."""
        return self.stories.brief if self.stories else self.ticket.text

    @property
    def plan_mode(self) -> PlanMode:
        return self.unit.story.plan_mode(self.settings.build.plan) if self.unit.story else self.settings.build.plan

    @property
    def has_stories_left(self) -> bool:
        return bool(self.stories and not self.stories.is_complete)

    @property
    def cost(self) -> Cost:
        return Cost.of(self.calls.values())

    @property
    def is_over(self) -> bool:
        """Merged or cancelled. A failed run is not over: it can be continued."""
        return self.state in ("merged", "cancelled")

    @property
    def is_ending(self) -> bool:
        """Over, or on its way there."""
        return bool(self.stopping and self.stopping.ending != "failed")

    @property
    def is_at_rest(self) -> bool:
        return self.state not in IN_MOTION

    @property
    def remarks_due(self) -> list[Remark]:
        """Comments need an agent, so they stay in the inbox while the run is failed or at its cap."""
        if self.is_ending or (self.stopping and not self.has_news_since_stop):
            return []
        may_call = not self.stopping and not self.unit.cap
        return [remark for remark in self.inbox.values() if may_call or remark.kind != "comment"]

    @property
    def owes_edit(self) -> bool:
        """It is taken between actions, or one that began with the old text would pass for its answer."""
        return bool(self.edit and self.edit.is_vouched_for and not self.stopping)

    @property
    def bequest(self) -> Inheritance:
        unit = self.unit
        # What was said on the forge and is still unanswered will be heard again.
        unread = [said.text for said in self.inbox.values() if said.kind == "reply" and not said.number]
        unplanned = unit.planning.notes if unit.planning.is_owed or unit.task else ()
        waiting = (*unplanned, *(self.stories.notes if self.stories else ()), *unread)
        return Inheritance(
            objection=self.hold.reason if self.hold else None,
            instructions=tuple(dict.fromkeys([*unit.instructions, *waiting])),
            owed=tuple(dict.fromkeys([*(unit.task.instructions if unit.task else ()), *waiting])),
            conflicts=unit.conflicts,
        )

    @property
    def may_merge(self) -> bool:
        if not self.is_ready or self.parked or self.stopping or self.edit or not self.head:
            return False
        mode, head = self.settings.build.merge, self.head
        has_earned_it = mode == "when_ready" and head.has_earned_ready and not self.hold
        return has_earned_it or bool(mode != "never" and head.approved_by)

    @property
    def is_idle(self) -> bool:
        """Only news can move it."""
        has_work = self.remarks_due or self.may_merge or self.owes_edit
        return bool(self.parked or self.is_ready or self.stopped) and not has_work

    @property
    def state(self) -> State:
        if self.stopping:
            return self.stopping.ending if self.stopped and self.is_idle else "working"
        if self.is_idle:
            return "needs_you" if self.parked else "ready"
        if self.pause:
            return "paused"
        is_delivered = (
            not self.unit.task and not self.unit.is_undelivered and not (self.stories and self.stories.is_between)
        )
        is_waiting = is_delivered and self.head and not self.head.final_verdict and not self.remarks_due
        if is_waiting:
            return "waiting"
        return "queued" if isinstance(self.events[-1], e.RunStarted | e.Resumed) else "working"

    def spend_key(self, call: int) -> str:
        return f"{self.id}/{call}"

    def apply(self, event: e.Event) -> None:
        replay.apply(self, event)
