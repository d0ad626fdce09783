"""How a wait ended, in words for a person and in fields for a program."""

from collections.abc import Sequence
from typing import Literal, Self

from undraft.rules.ci.verdict import FailedCheck, Verdict
from undraft.rules.record import Record
from undraft.rules.text import plain, printable

Status = Literal["green", "red", "no_ci", "unfinished", "wrong_head"]

_MOST_NAMES = 10


class FailedJob(Record):
    name: str
    url: str
    excerpt: str

    @classmethod
    def of(cls, check: FailedCheck) -> Self:
        return cls(name=check.name, url=check.url, excerpt=printable(check.excerpt))


class Outcome(Record):
    summary: str
    status: Status
    commit: str | None = None
    cause: Literal["timeout", "conflict", "approval", "billing", "missing", "unreadable"] | None = None
    failed: tuple[FailedJob, ...] = ()
    pending: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, description: str, verdict: Verdict) -> Self:
        """A certain failure is red, whether or not the rest has finished."""
        status: Status
        if verdict.failed and verdict.cause in (None, "timeout"):
            status, words = "red", f"failed: {name_some([check.name for check in verdict.failed])}"
        elif verdict.status == "green":
            status, words = "green", "passed"
        elif verdict.status == "no_ci":
            status, words = "no_ci", "found nothing to wait for: no CI ran"
        else:
            late = f"; still waiting for {name_some(verdict.pending)}" if verdict.cause == "timeout" else ""
            status, words = "unfinished", f"gave no verdict: {verdict.reason}{late if verdict.pending else ''}"
        draft = ["The pull request is a draft, and more checks may start when it leaves draft"]
        return cls(
            summary=_sentence(description, words),
            status=status,
            commit=verdict.commit,
            cause=verdict.cause if status == "unfinished" else None,
            failed=tuple(map(FailedJob.of, verdict.failed)),
            pending=verdict.pending,
            passed=verdict.passed,
            notes=(*verdict.notes, *(draft if verdict.more_outside_draft else ())),
        )

    @classmethod
    def unreadable(cls, description: str, commit: str | None, trouble: str) -> Self:
        summary = _sentence(description, f"gave no verdict: {trouble}")
        return cls(summary=summary, status="unfinished", cause="unreadable", commit=commit)

    @classmethod
    def wrong_head(cls, description: str, head: str, sha: str) -> Self:
        summary = _sentence(description, f"failed: the head is {head[: len(sha)]}, not {sha}")
        return cls(summary=summary, status="wrong_head", commit=head)


def describe_progress(verdict: Verdict) -> str:
    groups = (("failed", [check.name for check in verdict.failed]), ("waiting for", verdict.pending))
    parts = [f"{label} {name_some(names)}" for label, names in groups if names]
    passed = [f"{len(verdict.passed)} passed"] if verdict.passed else []
    return "; ".join([verdict.reason, *passed, *parts])


def name_some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(plain(name, 100) for name in names[:_MOST_NAMES]) + more


def _sentence(description: str, words: str) -> str:
    return plain(f"{description[:1].upper()}{description[1:]} {words}")
