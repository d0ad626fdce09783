"""The shapes that recur in GitHub's JSON."""

import hashlib
import json
from datetime import datetime
from typing import Any

Json = dict[str, Any]


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def nodes_of(connection: Json | None) -> list[Json]:
    """What the token may not see is null."""
    return [node for node in (connection or {}).get("nodes") or () if node]


def is_from_fork(pull: Json) -> bool:
    """A fork that was deleted shows as no repository."""
    return bool((pull["head"]["repo"] or {}).get("id") != pull["base"]["repo"]["id"])


def fingerprint(value: object) -> str:
    """The same for equal JSON, in every process."""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()
