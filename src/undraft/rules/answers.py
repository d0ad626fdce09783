"""The answers that an implementer gives. Their descriptions reach the model through the JSON Schema."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from undraft.rules.ci.verdict import FailedCheck
from undraft.rules.record import Record


class OwnCheck(Record):
    name: str = Field(description="The command you ran, or the name of the failed CI check")
    result: Literal["passed", "failed", "skipped"] = "failed"
    reason: str = Field("", description="Why it failed or was skipped")
    flaky: bool = Field(False, description="True only for a CI check that should pass if it is simply run again")


class FindingAnswer(Record):
    finding: str = Field(description="The finding's id, as the prompt gives it")
    status: Literal["fixed", "declined"]
    reason: str = Field("", description="What you changed, or the checkable reason for declining")


class Work(Record):
    status: Literal["done", "unchanged", "needs_clarification"]
    summary: str = Field(description="What changed and why, for the pull request; or your question")
    checks: tuple[OwnCheck, ...] = ()
    answers: tuple[FindingAnswer, ...] = ()

    @property
    def only_declines(self) -> bool:
        return bool(self.answers) and all(answer.status == "declined" for answer in self.answers)

    def flaky_among(self, failed: Sequence[FailedCheck]) -> tuple[FailedCheck, ...]:
        names = {check.name.casefold() for check in self.checks if check.flaky}
        return tuple(check for check in failed if check.can_rerun and check.name.casefold() in names)
