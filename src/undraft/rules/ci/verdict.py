from typing import Literal

from undraft.rules.record import Record
from undraft.rules.settings import CiSettings


class FailedCheck(Record):
    name: str
    url: str = ""
    id: str = ""
    """The forge's handle on this attempt, for its log and for running it again."""
    can_rerun: bool = False
    lost_runner: bool = False
    excerpt: str = ""


class CiQuestion(Record):
    """One commit's CI, and what the asker knows that the forge does not."""

    commit: str
    pull: int | None = None
    base: str | None = None
    branches: tuple[str, ...] = ()
    """Those whose head it is, besides the pull request's own. A push to each starts its own runs."""
    waited: float = 0
    """Seconds since the wait began."""
    began: float = 0
    """When it began. A forge that runs CI itself runs it once for each wait."""
    settings: CiSettings
    earlier_head_had_ci: bool = False
    rerunning: tuple[FailedCheck, ...] = ()
    """Failures that were asked to run again. They count as running until the new attempt shows."""
    left_draft_ago: float | None = None
    """Seconds since the pull request left draft to start the checks that wait for that."""
    can_leave_draft: bool = True
    """Whether the asker will act on `more_outside_draft`. If not, a draft's required checks are simply waited for."""
    awaits_followers: bool = False
    """Whether what usually reports gets a short while after the rest has ended, even when the grace is over. That
    while can end with no news from the forge, so the asker must look again unprompted."""


class Verdict(Record):
    commit: str
    status: Literal["running", "green", "red", "no_ci", "unfinished"]
    cause: Literal["timeout", "conflict", "approval", "billing", "missing"] | None = None
    """Why it is unfinished."""
    reason: str = ""
    """A whole sentence with no full stop, such as `CI on abc1234 is red`."""
    failed: tuple[FailedCheck, ...] = ()
    """While running, the failures that are already certain."""
    pending: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader should know besides, such as what the token cannot see."""
    more_outside_draft: bool = False
    """A pass that holds only for the draft: leaving draft may start more checks."""

    @property
    def passes(self) -> bool:
        return self.status in ("green", "no_ci")
