"""The parts of a run's state: the piece of work in hand, and the commit that is being judged."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from undraft.rules import events as e
from undraft.rules.answers import FindingAnswer, Work
from undraft.rules.calls import CallResult, Session
from undraft.rules.ci.verdict import FailedCheck, Verdict
from undraft.rules.events import CallStarted, RerunAsked, Task
from undraft.rules.plans import Planning
from undraft.rules.review.outcome import ReviewOutcome
from undraft.rules.stories.spec import Story


@dataclass
class Call:
    started: CallStarted
    result: CallResult | None = None
    cost_usd: float | None = None
    ended_at: float | None = None

    @property
    def counts(self) -> bool:
        """A call that an outage turned away did no work, and must not eat the ticket's allowance overnight."""
        return self.result is None or self.result.outcome != "unavailable" or bool(self.cost_usd)


@dataclass(frozen=True)
class Cost:
    known_usd: float
    calls: int
    unknown_calls: int

    @classmethod
    def of(cls, calls: Iterable[Call]) -> "Cost":
        counted = [call for call in calls if call.counts]
        # A call still running may yet report, which is likely only if another has.
        may_report = any(call.cost_usd is not None for call in counted)
        unknown = sum(call.cost_usd is None and (call.ended_at is not None or not may_report) for call in counted)
        return cls(sum(call.cost_usd or 0 for call in counted), len(counted), unknown)

    @property
    def usd(self) -> float | None:
        return None if self.unknown_calls else round(self.known_usd, 6)

    def __str__(self) -> str:
        if not self.unknown_calls:
            return f"${self.known_usd:.2f}"
        return f"at least ${self.known_usd:.2f}" if self.known_usd else "unknown"


@dataclass
class Unit:
    """One ticket or story, with its own baseline, revisions and budget."""

    task: Task | None = field(default_factory=lambda: Task(kind="ticket"))
    """What the implementer still owes."""
    planning: Planning = field(default_factory=Planning)
    instructions: list[str] = field(default_factory=list)
    """All that people asked for beyond the ticket. Reviewers judge the change against these too."""
    last_task: Task | None = None
    task_began_on: str | None = None
    """The head when the task was assigned. Work that a failed attempt pushed since still counts as a change."""
    conflicts: tuple[str, ...] = ()
    baseline: str | None = None
    first_red_commit: str | None = None
    rejections: list[str] = field(default_factory=list)
    """Why earlier attempts at this task did not count."""
    question: str | None = None
    work: Work | None = None
    is_undelivered: bool = False
    unposted_answers: list[FindingAnswer] = field(default_factory=list)
    session: Session | None = None
    revisions: int = 0
    calls: list[Call] = field(default_factory=list)
    allowances: int = 1
    """How many times the ticket's budget may be spent. A resume at the cap adds one."""
    cap: str | None = None
    story: Story | None = None
    since: str | None = None
    """Where its reviews begin. None for the whole pull request."""
    taken_in: set[str] = field(default_factory=set)
    """Files that came from the person's checkout, and so prove no work."""
    has_run_ahead: bool = False
    """The agent went on beyond the plan that it was to halt at."""
    is_finished: bool = False
    is_redone: bool = False
    """Its story was re-armed after it was finished."""
    has_passed_checkpoint: bool = False

    def instruct(self, text: str, head: "Head | None") -> None:
        """A person's word starts a fresh allowance, and replaces a task that nobody asked for and nobody has begun."""
        if not self.task or (self.task.kind == "ci" and not self.question):
            self.task, self.task_began_on = Task(kind="feedback"), head.commit if head else None
        text = self.as_answer(text)
        self.task = self.task.model_copy(update={"instructions": (*self.task.instructions, text)})
        self.instructions.append(text)
        self.rejections, self.revisions = [], 0

    def as_answer(self, text: str) -> str:
        """Whatever a person says next settles the implementer's open question."""
        question, self.question = self.question, None
        return f"The implementer asked: {question}\n\nThe answer: {text}" if question else text


@dataclass
class Head:
    """The branch's newest commit. A new head starts with nothing known, which is how it voids the old one."""

    commit: str
    seen_at: float
    waiting_since: float = field(init=False)
    verdict: Verdict | None = None
    check: Verdict | None = None
    """Of `ci.commands`, where they run beside the forge's own CI."""
    is_red_disowned: bool = False
    """The implementer saw this failure and changed nothing."""
    flaky: tuple[FailedCheck, ...] = ()
    reruns: list[RerunAsked] = field(default_factory=list)
    rerunning: tuple[FailedCheck, ...] = ()
    review: ReviewOutcome | None = None
    is_reviewed_after_pass: bool = False
    is_let_out: bool = False
    """We took the pull request out of draft for this commit, for good or provisionally."""
    left_draft_at: float | None = None
    """When we did so provisionally."""
    approved_by: str | None = None
    approving_remark: str | None = None
    is_merge_asked: bool = False

    def __post_init__(self) -> None:
        self.waiting_since = self.seen_at

    @property
    def final_verdict(self) -> Verdict | None:
        return self.verdict if self.verdict and self.verdict.status != "running" else None

    @property
    def has_earned_ready(self) -> bool:
        """Promise 1: CI passed on this commit, and a complete review made afterwards blocks nothing."""
        return bool(
            self.verdict and self.verdict.passes and self.review and self.review.passes and self.is_reviewed_after_pass
        )

    def was_rerun(self, why: str) -> bool:
        return any(rerun.why == why for rerun in self.reruns)

    def wait_afresh(self, now: float) -> None:
        self.verdict, self.waiting_since = None, now
        if self.check and not self.check.passes:
            self.check = None

    def apply(self, event: e.Event) -> None:
        match event:
            case e.Checked(verdict=verdict) if verdict.commit == self.commit:
                self.check = verdict
                if not verdict.passes:
                    self.verdict = verdict
            case e.CiRead(verdict=verdict) if verdict.commit == self.commit:
                self.verdict = verdict
                if verdict.passes and self.review and self.review.passes and not self.is_reviewed_after_pass:
                    self.review = None
            case e.Approved() if event.commit == self.commit:
                self.approved_by, self.approving_remark = event.by, event.remark
            case e.MergeAsked():
                self.is_merge_asked = True
            case e.RerunAsked():
                self.reruns.append(event)
                if not event.refusal:
                    self.rerunning, self.is_red_disowned, self.flaky = event.checks, False, ()
                    self.wait_afresh(event.at)
            case e.Reviewed(outcome=outcome) if outcome.commit == self.commit:
                self.review, self.is_reviewed_after_pass = outcome, bool(self.verdict and self.verdict.passes)
            case e.ReviewAmended(outcome=outcome) if outcome.commit == self.commit:
                self.review = outcome
            case e.LeftDraftProvisionally():
                self.is_let_out, self.left_draft_at = True, event.at
                self.wait_afresh(event.at)
            case e.BecameReady():
                self.is_let_out = True
            case e.ReturnedToDraft():
                self.is_let_out, self.left_draft_at = False, None
