import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from undraft.forges.github.budget import Clock

T = TypeVar("T")


@dataclass
class _Entry:
    expires: float
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    values: list[Any] = field(default_factory=list)


class Memo:
    """Keeps answers for a while. Callers that ask at the same time share one read; a failed read is not kept."""

    def __init__(self, clock: Clock, seconds: float) -> None:
        self._clock = clock
        self._seconds = seconds
        self._entries: dict[Hashable, _Entry] = {}

    async def get(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        now = self._clock.now()
        while self._entries and self._entries[oldest := next(iter(self._entries))].expires <= now:
            del self._entries[oldest]
        entry = self._entries.setdefault(key, _Entry(now + self._seconds))
        async with entry.lock:
            if not entry.values:
                entry.values.append(await read())
            value: T = entry.values[0]
            return value

    def forget(self, key: Hashable) -> None:
        self._entries.pop(key, None)
