from typing import Literal

from undraft.rules.record import Record

Severity = Literal["critical", "high", "medium", "low", "nit"]


def blocks(severity: Severity) -> bool:
    return severity in ("critical", "high")


class OpenFinding(Record):
    """A finding that stands after a round, whether new or carried over."""

    id: str
    """Short, and the same in every round, so that the implementer can answer by it."""
    path: str
    line: int | None = None
    severity: Severity
    body: str
    url: str = ""

    @property
    def blocks(self) -> bool:
        return blocks(self.severity)


class ReviewOutcome(Record):
    commit: str
    round: int = 1
    findings: tuple[OpenFinding, ...] = ()
    gaps: tuple[str, ...] = ()
    """Why the review is incomplete, such as a cell that failed twice."""
    flags: tuple[str, ...] = ()
    """Deleted tests, added skips and edits to CI or to Undraft's settings, as found by code."""
    notes: tuple[str, ...] = ()
    """What the round remembered, and what it left out or could not do without being incomplete."""
    url: str = ""

    @property
    def blockers(self) -> tuple[OpenFinding, ...]:
        return tuple(finding for finding in self.findings if finding.blocks)

    @property
    def decision(self) -> Literal["incomplete", "request_changes", "comment", "approve"]:
        if self.gaps:
            return "incomplete"
        if self.blockers:
            return "request_changes"
        return "comment" if self.findings else "approve"

    @property
    def passes(self) -> bool:
        return not self.gaps and not self.blockers
