"""The answer that a reviewer or the judge gives. Its descriptions reach the model through the JSON Schema."""

from typing import get_args

from pydantic import Field

from undraft.rules.record import Record
from undraft.rules.review.outcome import Severity


class Finding(Record):
    path: str = Field(description="Relative to the repository's root")
    line: int | None = Field(None, description="In the file as it is now; null if the finding is about no one line")
    severity: Severity
    body: str = Field(description="What goes wrong, for which input, and how to fix it")
    repeat_of: str | None = Field(None, description="The id of the earlier, answered finding that this raises again")
    same_as: str | None = Field(None, description="The id of the earlier, unanswered finding that this is")


class Findings(Record):
    findings: tuple[Finding, ...]
    fixed: tuple[str, ...] = Field((), description="The ids of earlier findings that the code no longer has")


def rank(severity: Severity) -> int:
    """Sorts the worst first."""
    return get_args(Severity).index(severity)


def wording(path: str, body: str) -> tuple[str, str]:
    """What two findings share when they are the same beyond doubt. The line is left out, because lines shift."""
    return path, " ".join(body.casefold().split())
