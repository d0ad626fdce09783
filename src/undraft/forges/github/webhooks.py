"""What a webhook delivery is about. It only ever says "look now": nothing in it is believed."""

import hashlib
import hmac
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs

from undraft.forges.github.address import Repository, parse_repository
from undraft.rules.errors import InputError
from undraft.rules.record import Record

SIGNATURE_HEADER = "X-Hub-Signature-256"
EVENT_HEADER = "X-GitHub-Event"
LARGEST_DELIVERY = 25 * 1024 * 1024
"""Bytes. GitHub sends nothing larger, so stop reading a body there."""

# For each event, where its payload has issue or pull request numbers, and where commits.
_PULL = ("pull_request.number",), ("pull_request.head.sha",)
_PLACES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "issues": (("issue.number",), ()),
    "issue_comment": (("issue.number",), ()),
    "issue_dependencies": (("blocked_issue.number",), ()),
    "pull_request": _PULL,
    "pull_request_review": _PULL,
    "pull_request_review_comment": _PULL,
    "pull_request_review_thread": _PULL,
    "check_run": (("check_run.pull_requests.number",), ("check_run.head_sha",)),
    "check_suite": (("check_suite.pull_requests.number",), ("check_suite.head_sha",)),
    "workflow_run": (("workflow_run.pull_requests.number",), ("workflow_run.head_sha",)),
    "workflow_job": ((), ("workflow_job.head_sha",)),
    "status": ((), ("sha",)),
    "push": ((), ("before", "after")),
}
EVENTS = tuple(_PLACES)
"""The events worth subscribing to."""


class Notice(Record):
    repository: Repository
    numbers: frozenset[int] = frozenset()
    """Of issues and pull requests, which share one sequence. A CI event may name none, so match its commits too."""
    commits: frozenset[str] = frozenset()
    concerns_queue: bool = False
    """An issue was labelled, closed or the like, so the repository's queue is worth reading now."""


def is_signed(secret: str, body: bytes, signature: str | None) -> bool:
    """Whether `signature`, the value of SIGNATURE_HEADER, fits the raw body. Never true with an empty secret."""
    expected = "sha256=" + hmac.new(secret.encode(errors="surrogateescape"), body, hashlib.sha256).hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), (signature or "").encode(errors="replace"))


def read_notice(event: str, body: bytes) -> Notice | None:
    """What a signed delivery concerns, or None for an event of no interest, such as `ping`.

    `event` is the value of EVENT_HEADER, and `body` is raw, in either content type that GitHub offers.
    The repository is taken to be on the configured host. Raises `InputError` for a body that GitHub would not send.
    """
    if event not in _PLACES:
        return None
    try:
        payload = json.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
        repository = parse_repository(payload["repository"]["full_name"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"The body is not the payload of a GitHub {event} event.") from None
    numbers, commits = ([value for path in paths for value in _at(payload, path)] for paths in _PLACES[event])
    return Notice(
        repository=repository,
        numbers=frozenset(number for number in numbers if isinstance(number, int)),
        # All zeros stands for a branch that does not exist.
        commits=frozenset(sha for sha in commits if isinstance(sha, str) and not re.fullmatch("0*", sha)),
        concerns_queue=event in ("issues", "issue_dependencies"),
    )


def _at(value: Any, path: str) -> Iterator[Any]:
    """The values at a dotted path, through every item of each list on the way."""
    name, _, rest = path.partition(".")
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and name in item:
            yield from _at(item[name], rest) if rest else [item[name]]
