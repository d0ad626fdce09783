"""A run, as its journal tells it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from undraft.rules import events as e
from undraft.rules.calls import CallResult
from undraft.rules.pulls import PullRequest
from undraft.rules.secrets import Withheld
from undraft.rules.units import Call, Cost, Head, Unit

State = Literal["queued", "working", "waiting", "paused", "needs_you", "ready", "merged", "failed", "cancelled"]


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
    pause: e.Pause | None = None
    stopping: e.Stopping | None = None
    stopped: e.Stopped | None = None

    def __post_init__(self) -> None:
        self.id, self.place, self.ticket = self.start.id, self.start.place, self.start.ticket
        self.base, self.branch = self.start.base, self.start.branch
        self.settings, self.flags = self.start.settings, self.start.flags
        self.events.append(self.start)
        if self.start.pull:
            self._apply_to_work(e.PullFound(pull=self.start.pull, at=self.start.at))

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
        return self.state not in ("queued", "working", "waiting", "paused")

    @property
    def state(self) -> State:
        if self.stopping:
            return self.stopping.ending if self.stopped else "working"
        if self.parked:
            return "needs_you"
        if self.is_ready:
            return "ready"
        if self.pause:
            return "paused"
        if isinstance(self.events[-1], e.RunStarted | e.Resumed):
            return "queued"
        is_delivered = not self.unit.task and not self.unit.is_undelivered
        return "waiting" if is_delivered and self.head and not self.head.final_verdict else "working"

    def apply(self, event: e.Event) -> None:
        self.events.append(event)
        self._apply_to_calls(event)
        self._apply_to_work(event)
        if self.head:
            self._apply_to_head(event, self.head)
        self._apply_to_state(event)

    def _apply_to_calls(self, event: e.Event) -> None:
        match event:
            case e.CallStarted():
                self.calls[event.number] = Call(event)
                self.unit.calls.append(self.calls[event.number])
                self.has_unpushed_work |= event.role in ("implement", "story")
            case e.CallFinished(result=result):
                call = self.calls[event.number]
                call.result, call.cost_usd, call.ended_at = result, result.cost_usd, event.at
                if result.outcome not in ("unavailable", "over_budget"):
                    self.results[call.started.key] = result
                if call.started.role in ("implement", "story"):
                    self.unit.session = result.session or self.unit.session
            case e.CallInterrupted():
                self.calls[event.number].cost_usd, self.calls[event.number].ended_at = event.cost_usd, event.at
            case e.Stopping():
                self.results = {key: result for key, result in self.results.items() if result.answer is not None}
            case e.Assigned() | e.AttemptRejected() | e.Implemented() | e.QuestionAsked() | e.Reviewed():
                self.step += 1

    def _apply_to_work(self, event: e.Event) -> None:
        unit = self.unit
        match event:
            case e.WorkspaceReady():
                unit.baseline, self.workspace_tip = unit.baseline or event.baseline, event.tip
                unit.conflicts = event.conflicts
            case e.Assigned(task=task):
                unit.task, unit.task_began_on, unit.rejections = task, self.head and self.head.commit, []
                unit.revisions += 1
            case e.AttemptRejected():
                unit.rejections.append(event.reason)
            case e.QuestionAsked():
                unit.question, unit.rejections = event.question, []
            case e.Implemented(work=work):
                unit.last_task, unit.task, unit.work, unit.is_undelivered = unit.task, None, work, True
                unit.unposted_answers, unit.conflicts = [*unit.unposted_answers, *work.answers], ()
                self.has_unpushed_work = True
            case e.WorkLost():
                unit.task, unit.is_undelivered, unit.unposted_answers = unit.task or unit.last_task, False, []
                self.step += 1
            case e.Delivered():
                self._take_delivery(event)
            case e.PullFound(pull=pull):
                self.pull, self.is_draft, self.head = pull, pull.is_draft, Head(pull.head, event.at)
            case e.WorkSaved():
                self.has_unpushed_work, self.withheld, self.workspace_tip = False, event.withheld, event.commit
                if event.commit and self.head and self.head.commit != event.commit:
                    self.head = Head(event.commit, event.at)
            case e.HeadMoved():
                self.head, self.is_draft = Head(event.commit, event.at), event.is_draft
            case e.CapReached():
                unit.cap = event.reason

    def _take_delivery(self, event: e.Delivered) -> None:
        unit, head = self.unit, self.head
        self.pull, self.is_draft, self.withheld = event.pull, event.pull.is_draft, event.withheld
        self.workspace_tip, self.has_unpushed_work = event.commit, False
        unit.is_undelivered, unit.unposted_answers = False, []
        if head is None or head.commit != event.commit:
            self.head = Head(event.commit, event.at)
            return
        head.review = None
        if not head.final_verdict:
            head.waiting_since = event.at
        elif not head.final_verdict.passes and unit.work:
            head.is_red_disowned = True
            head.flaky = unit.work.flaky_among(head.final_verdict.failed)

    def _apply_to_head(self, event: e.Event, head: Head) -> None:
        match event:
            case e.CiRead(verdict=verdict) if verdict.commit == head.commit:
                head.verdict = verdict
                if verdict.passed or verdict.failed:
                    self.had_ci = self.had_ci or head.commit
                if verdict.passes and head.review and head.review.passes and not head.is_reviewed_after_pass:
                    head.review = None
            case e.RerunAsked():
                head.reruns.append(event)
                if not event.refusal:
                    head.rerunning, head.is_red_disowned, head.flaky = event.checks, False, ()
                    head.wait_afresh(event.at)
            case e.Reviewed(outcome=outcome) if outcome.commit == head.commit:
                head.review, head.is_reviewed_after_pass = outcome, bool(head.verdict and head.verdict.passes)
            case e.LeftDraftProvisionally():
                self.is_draft, head.is_let_out, head.left_draft_at = False, True, event.at
                head.wait_afresh(event.at)
            case e.BecameReady():
                self.is_draft, head.is_let_out = False, True
            case e.ReturnedToDraft():
                self.is_draft, head.is_let_out, head.left_draft_at = True, False, None

    def _apply_to_state(self, event: e.Event) -> None:
        match event:
            case e.Resumed():
                self._resume(event)
            case e.HeadMoved() | e.Assigned():
                self.parked, self.is_ready = None, False
            case e.BecameReady():
                self.is_ready, self.kept_workspace = True, event.kept_workspace
            case e.Parked():
                self.parked, self.kept_workspace = event, event.kept_workspace
            case e.Paused():
                self.pause = event.pause
            case e.Unpaused():
                self.pause = None
            case e.Stopping() if not self.is_ending:
                self.stopping, self.stopped = event, None
            case e.Stopped():
                self.stopped, self.kept_workspace = event, event.kept_workspace

    def _resume(self, event: e.Resumed) -> None:
        if self.is_ending:
            return
        unit, head = self.unit, self.head
        # After a crash the wait goes on with its first deadline. Only a run that came to rest looks afresh.
        if head and (event.passes_gate or self.is_at_rest):
            head.wait_afresh(event.at)
            if head.review and head.review.gaps:
                head.review = None
        if self.stopping:
            unit.rejections = []
        if event.passes_gate and unit.cap:
            unit.cap, unit.allowances = None, unit.allowances + 1
        if event.passes_gate and self.parked and self.parked.gate == "revisions":
            unit.revisions = min(0, event.settings.build.max_revisions - 1)
        if event.released:
            self.released, unit.is_undelivered = (*self.released, *event.released), True
        self.settings, self.flags = event.settings, event.flags
        self.parked = self.stopping = self.stopped = self.kept_workspace = None
        self.is_ready = False
