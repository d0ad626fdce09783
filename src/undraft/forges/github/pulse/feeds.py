"""Free reads of a whole repository, which say what is worth asking about."""

from typing import Protocol
from urllib.parse import quote

from undraft.forges.github.client import Client
from undraft.forges.github.replies import Json, fingerprint

_LENGTH = 30
"""Short, because the client keeps each reply in order to ask conditionally."""


class Feed(Protocol):
    async def read(self, client: Client) -> set[int] | None:
        """The issues and pull requests that changed since the last read, or None if any may have."""


class Recent:
    """A list that has the latest change first."""

    def __init__(self, path: str, **filters: str) -> None:
        self._path, self._filters = path, filters
        self._seen: set[str] | None = None

    async def read(self, client: Client) -> set[int] | None:
        entries = await client.get(self._path, sort="updated", direction="desc", per_page=_LENGTH, **self._filters)
        numbers = {_mark(entry): _number(entry) for entry in entries}
        seen, self._seen = self._seen, set(numbers)
        if seen is None or (len(entries) == _LENGTH and _mark(entries[-1]) not in seen):
            return None
        return {number for mark, number in numbers.items() if mark not in seen}


class Tip:
    """A base branch. Its moving can make any pull request conflict, and changes nothing in their lists."""

    def __init__(self, root: str, branch: str) -> None:
        self._path = f"{root}/git/ref/heads/{quote(branch)}"
        self._seen: str | None = None

    async def read(self, client: Client) -> set[int] | None:
        seen, self._seen = self._seen, (await client.get(self._path))["object"]["sha"]
        return set() if seen == self._seen else None


def _mark(entry: Json) -> str:
    # More than the time, which is the same for two changes within a second.
    return fingerprint(
        [entry.get(name) for name in ("id", "updated_at", "state", "comments", "labels", "title", "body")]
    )


def _number(entry: Json) -> int:
    return int(entry.get("number") or entry["pull_request_url"].rpartition("/")[2])
