"""What we write on the forge to remember a round: the keys of our posts, and a record hidden in the review's body."""

import hashlib
import re
from typing import Any, Literal, cast, get_args

from pydantic import ValidationError

from undraft.rules.pulls import Post, Review
from undraft.rules.record import Record
from undraft.rules.review.outcome import OpenFinding, Severity

FINDING_ID = re.compile(r"\bF[0-9a-f]{7}\b")
_RECORD = re.compile(r"<!-- round (\{[^<>]*\}) -->")
_THREAD_KEY = re.compile(rf"finding:({FINDING_ID.pattern}):({'|'.join(get_args(Severity))})")

Closing = Literal["resolved", "found_resolved", "refused"]
"""How it went when we came to resolve the thread of a cleared finding."""


class Round(Record):
    """Only what this round changed, so that a round made without the ledger erases nothing."""

    commit: str
    base: str = ""
    """The branch that it was compared with, since a pull request can be pointed at another."""
    since: str | None = None
    """The story's baseline, if the round saw only one story."""
    request: str = ""
    """The id of the newest comment in which a writer had asked for more rounds."""
    gaps: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    loose: tuple[OpenFinding, ...] = ()
    """New findings that have no thread to remember them."""
    kept: dict[str, Severity] = {}  # noqa: RUF012 - pydantic copies it
    """Earlier findings that were raised again."""
    reraised: dict[str, str] = {}  # noqa: RUF012
    """What was said against the answer, for those of `kept` that had one."""
    worsened: dict[str, str] = {}  # noqa: RUF012
    """Why they block, for any others of `kept` that did not before."""
    cleared: tuple[str, ...] = ()
    cut_blockers: int = 0
    was_blind: bool = False
    """The ledger was unknown, so its reviewers were asked about no earlier finding."""


def write_record(round_: Round) -> str:
    return f"<!-- round {escape(round_.model_dump_json(exclude_defaults=True))} -->"


def read_record(review: Review) -> Round:
    """A writer can edit our review. That makes the round incomplete, but its threads still count."""
    try:
        return Round.model_validate_json(_RECORD.findall(review.body)[-1])
    except (IndexError, ValidationError):
        return Round(commit=review.commit, gaps=("the record in the review's body was edited away",))


def escape(json: str) -> str:
    """JSON that can neither end an HTML comment nor mention anyone."""
    return re.sub("[<>@]", lambda match: f"\\u{ord(match[0]):04x}", json)


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def review_key(key: str, commit: str) -> str:
    return f"review:{digest(key, commit)}"


def is_round(review: Review) -> bool:
    return (review.key or "").startswith("review:")


def finding_id(key: str, index: int) -> str:
    """Made from the review's key, not the round's number, which is unknown when the ledger is."""
    return f"F{digest(key, index)[:7]}"


def thread_key(finding: OpenFinding) -> str:
    return f"finding:{finding.id}:{finding.severity}"


def read_thread_key(post: Post, *, is_in_round: bool) -> tuple[str, Severity] | None:
    """A post in our own review is ours even when a writer has put words above its marker."""
    match = _THREAD_KEY.fullmatch(post.key or "") or (_THREAD_KEY.search(post.body) if is_in_round else None)
    return (match[1], cast(Severity, match[2])) if match else None


def cleared_key(finding: str, review: Review, closing: Closing) -> str:
    """It names the review, because a finding that is reopened can be cleared again."""
    return f"cleared:{finding}:{digest(review.key)}:{closing}"


def read_closing(post: Post, finding: str, review: Review) -> Closing | None:
    return next((each for each in get_args(Closing) if post.key == cleared_key(finding, review, each)), None)


def answer_key(finding: str, key: str) -> str:
    return f"answer:{finding}:{digest(key)}"


def answered_id(post: Post) -> str | None:
    """The finding that the post answers, if we posted it for the implementer."""
    return post.key.split(":")[1] if post.key and post.key.startswith("answer:") else None
