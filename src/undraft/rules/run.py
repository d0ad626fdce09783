"""A run, as its journal tells it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from undraft.rules import events as e
from undraft.rules.calls import CallResult
from undraft.rules.ci.verdict import Verdict
from undraft.rules.pulls import PullRequest
from undraft.rules.remarks import Remark
from undraft.rules.secrets import Withheld
from undraft.rules.settings import PlanMode
from undraft.rules.stories.progress import Progress
from undraft.rules.tickets import Ticket
from undraft.rules.units import Call, Cost, Head, Unit

State = Literal["queued", "working", "waiting", "paused", "needs_you", "ready", "merged", "failed", "cancelled"]
_USES_A_RESULT = (
    *(e.Assigned, e.AttemptRejected, e.Implemented, e.QuestionAsked, e.Reviewed, e.Planned, e.Critiqued),
    *(e.Instructed, e.PlanHalt, e.StoryBlocked),
)
_MOVES_ON = (
    *(e.HeadMoved, e.Assigned, e.Instructed, e.Approved, e.PlanAccepted, e.TicketEdited, e.EditSettled),
    *(e.ConflictFound, e.CheckpointPassed, e.Resolved),
)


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
    edit: e.TicketEdited | None = None
    """An edit of the ticket that no trusted person has vouched for."""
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
        return self.state not in ("queued", "working", "waiting", "paused")

    @property
    def remarks_due(self) -> list[Remark]:
        """Comments need an agent, so they stay in the inbox while the run is failed or at its cap."""
        if self.is_ending or (self.stopping and not self.has_news_since_stop):
            return []
        may_call = not self.stopping and not self.unit.cap
        return [remark for remark in self.inbox.values() if may_call or remark.kind != "comment"]

    @property
    def may_merge(self) -> bool:
        if not self.is_ready or self.parked or self.stopping or not self.head:
            return False
        mode, head = self.settings.build.merge, self.head
        return bool(mode != "never" and head.approved_by) or (mode == "when_ready" and head.has_earned_ready)

    @property
    def is_idle(self) -> bool:
        """Only news can move it."""
        return bool(self.parked or self.is_ready or self.stopped) and not self.remarks_due and not self.may_merge

    @property
    def state(self) -> State:
        if self.stopping:
            return self.stopping.ending if self.stopped and self.is_idle else "working"
        if self.is_idle:
            return "needs_you" if self.parked else "ready"
        if self.pause:
            return "paused"
        if isinstance(self.events[-1], e.RunStarted | e.Resumed):
            return "queued"
        is_delivered = (
            not self.unit.task and not self.unit.is_undelivered and not (self.stories and self.stories.is_between)
        )
        is_waiting = is_delivered and self.head and not self.head.final_verdict and not self.remarks_due
        return "waiting" if is_waiting else "working"

    def apply(self, event: e.Event) -> None:
        self.events.append(event)
        if self.stories:
            self.stories.apply(event, self.head, was_at_rest=bool(self.parked or self.stopped))
        self._apply_to_calls(event)
        self._apply_to_people(event)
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
            case _ if isinstance(event, _USES_A_RESULT):
                self.step += 1

    def _apply_to_people(self, event: e.Event) -> None:
        unit, planning = self.unit, self.unit.planning
        match event:
            case e.Planned():
                planning.take(event.plan)
            case e.Critiqued():
                planning.critique = event.critique
            case e.PlanAccepted():
                planning.is_owed = False
                if unit.work:
                    unit.instruct("The plan has changed. Bring the branch in line with it.", self.head)
            case e.Heard():
                self.inbox |= {remark.id: remark for remark in event.remarks}
                self.heard |= self.inbox.keys()
                self.has_news_since_stop = True
            case e.Answered():
                del self.inbox[event.remark]
            case e.Instructed():
                self._instruct(event.text, changes_plan=event.changes_plan)
            case e.Approved():
                unit.task, unit.cap = None, None
            case e.TicketEdited():
                self.edit, self.latest_digest = event, event.ticket.digest
            case e.EditSettled() if self.edit:
                if event.is_accepted:
                    self._change_ticket(self.edit.ticket)
                self.edit = None

    def _instruct(self, text: str, *, changes_plan: bool = False) -> None:
        if self.stories and self.stories.is_between and not self.unit.story:
            self.stories.notes.append(text)
        elif self.unit.planning.is_owed or (changes_plan and not self.stories):
            self.unit.planning.start_again(text)
        else:
            self.unit.instruct(text, self.head)
        if self.head:
            self.head.approved_by = None
        if not self.is_ending:
            self.stopping = self.stopped = None

    def _change_ticket(self, ticket: Ticket) -> None:
        if ticket.digest != self.ticket.digest and self.calls:
            self._instruct("The ticket was edited. Bring the work in line with its new text.")
        self.ticket = ticket

    def _apply_to_work(self, event: e.Event) -> None:
        unit = self.unit
        match event:
            case e.WorkspaceReady():
                unit.baseline, self.workspace_tip = unit.baseline or event.baseline, event.tip
                unit.conflicts = event.conflicts
            case e.Assigned(task=task):
                unit.task, unit.task_began_on, unit.rejections = task, self.head.commit if self.head else None, []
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
        elif not head.final_verdict.passes and unit.work and unit.last_task and unit.last_task.kind != "feedback":
            head.is_red_disowned = True
            head.flaky = unit.work.flaky_among(head.final_verdict.failed)

    def _apply_to_head(self, event: e.Event, head: Head) -> None:
        head.apply(event)
        match event:
            case e.CiRead(verdict=verdict) | e.Checked(verdict=verdict) if verdict.commit == head.commit:
                if verdict.status == "red":
                    self.unit.first_red_commit = self.unit.first_red_commit or head.commit
                if isinstance(event, e.CiRead) and (verdict.passed or verdict.failed):
                    self.had_ci = self.had_ci or head.commit
            case e.ConflictFound():
                reason = f"the pull request conflicts with {self.base}"
                head.verdict = Verdict(commit=head.commit, status="unfinished", cause="conflict", reason=reason)
                head.approved_by = None
            case e.LeftDraftProvisionally() | e.BecameReady() | e.ReturnedToDraft():
                self.is_draft = isinstance(event, e.ReturnedToDraft)

    def _apply_to_state(self, event: e.Event) -> None:
        match event:
            case e.Resumed():
                self._resume(event)
            case e.CapReached():
                self.parked, self.is_ready = None, False
            case e.HeadMoved() if self.parked and self.parked.gate in ("checkpoint", "blocked"):
                pass  # Pushing is one of the things that such a pause is for.
            case _ if isinstance(event, _MOVES_ON):
                self.parked, self.shown, self.is_ready = None, None, False
            case e.BecameReady():
                self.is_ready, self.kept_workspace = True, event.kept_workspace
            case e.Parked():
                self.parked, self.shown, self.kept_workspace = event, event, event.kept_workspace
            case e.Paused():
                self.pause = event.pause
            case e.Unpaused():
                self.pause = None
            case e.Stopping() if not self.is_ending:
                self.stopping, self.stopped = event, None
            case e.Stopped():
                self.stopped, self.kept_workspace, self.has_news_since_stop = event, event.kept_workspace, False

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
        gate = self.shown.gate if self.shown and event.passes_gate else None
        if gate == "revisions":
            unit.revisions = min(0, event.settings.build.max_revisions - 1)
        if gate == "ticket":
            self.edit, self.shown = None, None
        if self.stories and gate in ("checkpoint", "blocked"):
            self.shown, unit.rejections = None, []
            if gate == "checkpoint":
                self.stories.pass_checkpoint()
        if event.released:
            self.released, unit.is_undelivered = (*self.released, *event.released), True
        self.settings, self.flags = event.settings, event.flags
        self.parked = self.stopping = self.stopped = self.kept_workspace = None
        self.is_ready = False
