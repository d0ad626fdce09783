"""What a forge shows about one commit at one moment, in our own words."""

import math
from typing import Literal

from undraft.rules.ci.verdict import FailedCheck
from undraft.rules.ci.workflows import Workflow
from undraft.rules.record import Record

State = Literal["running", "passed", "skipped", "failed", "cancelled", "needs_approval"]


class Check(Record):
    """The newest attempt of one job, status or command."""

    name: str
    state: State
    url: str = ""
    id: str = ""
    can_rerun: bool = False
    trouble: Literal["billing", "lost_runner"] | None = None
    """Why it failed, when the code cannot be the cause."""
    summary: str = ""

    @property
    def is_bad(self) -> bool:
        return self.state in ("failed", "cancelled")

    def as_failure(self) -> FailedCheck:
        return FailedCheck(
            name=self.name,
            url=self.url,
            id=self.id,
            can_rerun=self.can_rerun,
            lost_runner=self.trouble == "lost_runner",
            excerpt=self.summary,
        )


class Source(Record):
    """Something that reports on commits, known by a name that lasts: a workflow's file, an app, a status."""

    kind: Literal["workflow", "app", "status"]
    name: str


class Suite(Record):
    """All that one source does on a commit in one go. It stays open between jobs, so it says when they are over."""

    source: Source
    name: str
    state: State
    checks: tuple[Check, ...] = ()
    url: str = ""
    event: str = ""
    """What started a workflow's run. Runs of one workflow for one event are twins."""
    branch: str = ""
    """The branch that a workflow's run is for, where that is known."""
    order: tuple[float, int] = (0, 0)
    """Greater for the twin whose newest attempt began later."""
    age: float = 0
    """Seconds since the forge made it."""
    quiet_for: float = math.inf
    """Seconds since it last changed."""
    is_idle: bool = False
    """An app's suite that is queued and empty. The forge makes one for every app, used or not."""

    @classmethod
    def of(cls, check: Check) -> "Suite":
        """A check that stands alone."""
        source = Source(kind="status", name=check.name)
        return cls(source=source, name=check.name, state=check.state, checks=(check,), url=check.url)


class PastCommit(Record):
    reported: frozenset[Source] = frozenset()
    idle: frozenset[Source] = frozenset()
    failed: frozenset[Source] = frozenset()
    is_settled: bool = True
    """Old enough that what has not reported never will."""


class History(Record):
    pull_heads: tuple[PastCommit, ...] = ()
    """The heads of other recent pull requests."""
    mainline: tuple[PastCommit, ...] = ()
    earlier_head: PastCommit | None = None
    """This pull request's last commit, before the one asked about, on which anything reported."""
    shows_workflows: bool = True
    """False for a token that sees only the statuses of past commits."""


class Look(Record):
    suites: tuple[Suite, ...] = ()
    is_draft: bool = False
    is_from_fork: bool = False
    pull_branch: str = ""
    """The open pull request's own branch, unless that is in a fork."""
    branches: tuple[str, ...] = ()
    """The branches that are known to have this commit as their head."""
    is_conflicted: bool | None = False
    """None while the forge is still working it out."""
    changed_ago: float | None = None
    """Seconds since the pull request last changed in any way."""
    required: tuple[str, ...] = ()
    """What the base branch requires."""
    workflows: tuple[Workflow, ...] = ()
    history: History = History()
    notes: tuple[str, ...] = ()

    def after(self, seconds: float) -> "Look":
        """What would show later, if nothing happened."""
        suites = tuple(
            suite.model_copy(update={"age": suite.age + seconds, "quiet_for": suite.quiet_for + seconds})
            for suite in self.suites
        )
        changed_ago = None if self.changed_ago is None else self.changed_ago + seconds
        return self.model_copy(update={"suites": suites, "changed_ago": changed_ago})
