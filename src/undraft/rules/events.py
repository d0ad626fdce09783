"""Everything that can happen to a run. Stored journals hold these, so a change here needs a migration."""

import re
from typing import Any, ClassVar, Literal

from pydantic import Field

from undraft.rules.answers import Work
from undraft.rules.calls import CallResult, Payer, Role
from undraft.rules.ci.verdict import FailedCheck, Verdict
from undraft.rules.identity import Identity
from undraft.rules.plans import Critique, Plan
from undraft.rules.pulls import PullRequest
from undraft.rules.record import Record
from undraft.rules.remarks import Inheritance, Remark
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.secrets import Withheld
from undraft.rules.settings import Settings
from undraft.rules.stories.spec import Spec, Story
from undraft.rules.tickets import Place, Ticket

Gate = Literal[
    "ci", "review", "revisions", "budget", "question", "plan", "ticket", "merge", "checkpoint", "blocked", "withheld"
]
GATES_OF_THEIR_OWN = ("plan", "ticket", "checkpoint", "blocked")
"""Where an approval is about something other than the head."""
Ending = Literal["failed", "cancelled", "merged"]
EVENT_KINDS: dict[str, type["Event"]] = {}


class Task(Record):
    """Why the implementer is called."""

    kind: Literal["ticket", "story", "ci", "review", "conflict", "feedback"]
    failed: tuple[FailedCheck, ...] = ()
    ran_here: bool = False
    """What failed is among `ci.commands`, so the forge has no log of it."""
    findings: tuple[OpenFinding, ...] = ()
    instructions: tuple[str, ...] = ()


class Pause(Record):
    cause: str
    reason: str
    until: float


class Event(Record):
    kind: ClassVar[str]
    version: ClassVar[int] = 1
    at: float = 0

    def __init_subclass__(cls) -> None:
        cls.kind = re.sub(r"(?<=.)(?=[A-Z])", "-", cls.__name__).lower()
        EVENT_KINDS[cls.kind] = cls


class RunStarted(Event):
    id: str
    place: Place
    ticket: Ticket
    base: str
    branch: str
    settings: Settings
    flags: dict[str, Any] = Field(default_factory=dict)
    """Settings given on the command line, which outlast a resume."""
    payer: Payer
    identity: Identity | None = None
    pull: PullRequest | None = None
    """An open pull request that the run adopts."""
    heard: tuple[str, ...] = ()
    """Remarks from before the run, which are not feedback on it."""
    inheritance: Inheritance = Inheritance()
    label: str | None = None
    """The label that started it. Removing it cancels the run."""
    spec: Spec | None = None


class Resumed(Event):
    settings: Settings
    flags: dict[str, Any] = Field(default_factory=dict)
    passes_gate: bool
    """True for `resume`. Running the ticket again only looks afresh."""
    released: tuple[str, ...] = ()
    """Withheld files that a person says may be pushed."""


class WorkspaceReady(Event):
    baseline: str
    tip: str | None
    """The branch on the forge, which the workspace now includes."""
    conflicts: tuple[str, ...] = ()


class Planned(Event):
    plan: Plan


class Critiqued(Event):
    critique: Critique


class PlanAccepted(Event):
    by: str


class Heard(Event):
    remarks: tuple[Remark, ...]


class Answered(Event):
    remark: str
    answer: str


class Instructed(Event):
    by: str
    text: str
    changes_plan: bool = False


class Approved(Event):
    by: str
    commit: str
    remark: str | None = None
    """Where it was given on the forge, which is also where it can be withdrawn."""


class Held(Event):
    reason: str
    said_at: float
    """Approvals given up to then no longer count."""


class TicketEdited(Event):
    ticket: Ticket
    by: str
    is_vouched_for: bool = False


class EditSettled(Event):
    by: str
    is_accepted: bool


class Assigned(Event):
    task: Task


class CallStarted(Event):
    number: int
    key: str
    role: Role
    agent: str
    log: str


class CallFinished(Event):
    number: int
    result: CallResult


class CallInterrupted(Event):
    number: int
    cost_usd: float | None


class AttemptRejected(Event):
    reason: str


class Implemented(Event):
    work: Work


class QuestionAsked(Event):
    question: str


class WorkLost(Event):
    """The workspace that held undelivered work is not on this machine."""


class Delivered(Event):
    commit: str
    pull: PullRequest
    withheld: tuple[Withheld, ...] = ()


class PullFound(Event):
    pull: PullRequest


class WorkSaved(Event):
    commit: str | None
    """The branch on the forge, now that it holds the unfinished work."""
    withheld: tuple[Withheld, ...] = ()


class HeadMoved(Event):
    commit: str
    is_draft: bool


class ConflictFound(Event):
    """A ready pull request has come to conflict with its base."""


class CiRead(Event):
    verdict: Verdict


class RerunAsked(Event):
    checks: tuple[FailedCheck, ...]
    why: Literal["lost its runner", "called flaky"]
    refusal: str | None = None


class Reviewed(Event):
    outcome: ReviewOutcome


class ReviewAmended(Event):
    outcome: ReviewOutcome


class LeftDraftProvisionally(Event):
    pass


class ReturnedToDraft(Event):
    pass


class BecameReady(Event):
    kept_workspace: str | None = None


class MergeAsked(Event):
    commit: str


class Parked(Event):
    gate: Gate
    reason: str
    kept_workspace: str | None = None


class CapReached(Event):
    reason: str


class Paused(Event):
    pause: Pause


class Unpaused(Event):
    pass


class Stopping(Event):
    """Written before the failure path begins, so that a crash on that path finishes it."""

    ending: Ending
    reason: str
    may_push: bool = True


class Stopped(Event):
    kept_workspace: str | None = None
    problems: tuple[str, ...] = ()


class SpecTakenIn(Event):
    """The branch holds whatever a person changed in the workspace and in the checkout's spec folder."""

    seen: dict[str, str] = Field(default_factory=dict)
    changed: int = 0
    adds_stories: bool = False
    """There is more to do, though the last story was over."""


class StoriesValidated(Event):
    stories: int
    notes: tuple[str, ...] = ()


class StoryPicked(Event):
    story: Story
    baseline: str
    is_alone: bool = False


class StoryRevised(Event):
    story: Story


class PlanOwed(Event):
    """Written before the first leg, so that neither a crash nor an eager agent skips the approval."""

    story: str


class PlanHalt(Event):
    story: str
    plan: str
    has_run_ahead: bool = False


class CheckpointPause(Event):
    reason: str


class CheckpointPassed(Event):
    by: str


class StoryBlocked(Event):
    reason: str
    story: Story | None = None
    """None when the fault is no one story's, as with an invalid manifest."""


class Resolved(Event):
    by: str
    note: str = ""


class SentinelCleared(Event):
    path: str
    condition: str
    kept_at: str


class StoryRearmed(Event):
    story: str


class Checked(Event):
    """`ci.commands` ran here, for a forge that has CI of its own."""

    verdict: Verdict


class StoryFinished(Event):
    story: str


class StoriesEnded(Event):
    commit: str
