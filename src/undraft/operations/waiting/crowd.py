"""What the waits of one account share, so that many cost little more than a few."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from uuid import uuid4

from undraft.forges.github.budget import reading_as
from undraft.forges.github.client import Client
from undraft.forges.github.memo import Memo
from undraft.forges.github.pulse import INTERVAL, Pulse, Watch
from undraft.rules.errors import UndraftError

TICK_SECONDS = 0.2
_MOST_THAT_POLL = 3
"""Up to here, waits that poll hear sooner than the pulse could tell them, and for free."""
_SHARED_SECONDS = 30
"""Short, so that a check that was made required a moment ago is not missed."""
_LOOKS_AT_ONCE = 4
"""When requests run short, some looks finish, where otherwise all would stop half way."""
_PATIENCE_FOR_MARK = 3


class Crowd:
    """A few waits each poll. Of more, one pulse watches all, and each looks only when its mark has changed."""

    def __init__(self, client: Client) -> None:
        self.shared = Memo(client.clock, _SHARED_SECONDS)
        self._clock = client.clock
        self._pulse = Pulse(client)
        self._watches: dict[str, Watch | None] = {}
        self._marks: dict[str, str] = {}
        self._turns = asyncio.Semaphore(_LOOKS_AT_ONCE)
        self._beating: asyncio.Task[None] | None = None
        self._has_newcomer = False
        self._is_failing = False

    @property
    def is_watched(self) -> bool:
        return len(self._watches) > _MOST_THAT_POLL and not self._is_failing

    @property
    def longest_rest(self) -> float:
        """Seconds after which a wait looks anyway, for what no mark shows, such as a deployment that needs approval."""
        return max(30, 5 * len(self._watches))

    @contextmanager
    def joined(self) -> Iterator[str]:
        """Gives the wait its key."""
        self._watches[key := uuid4().hex] = None
        try:
            yield key
        finally:
            del self._watches[key]
            self._marks.pop(key, None)
            self._pulse.forget(key)
            if not self._watches and self._beating:
                self._beating.cancel()
                self._beating = None

    @asynccontextmanager
    async def turn(self, *, is_first: bool) -> AsyncIterator[None]:
        if is_first or not self.is_watched:
            with reading_as("first" if is_first else "usual"):
                yield
        else:
            async with self._turns:
                with reading_as("prompted"):
                    yield

    def mark(self, key: str) -> str | None:
        """None when the wait must poll."""
        mark = self._marks.get(key) if self.is_watched else None
        return None if mark and "refused" in mark else mark

    async def watch(self, key: str, watch: Watch) -> str | None:
        """The mark as it is now. Take it before reading CI, so that no change can fall between the two."""
        if len(self._watches) <= _MOST_THAT_POLL:
            return None
        if not self._beating or self._beating.done():
            # With a context of its own, so that it does not read with this wait's urgency.
            self._beating = asyncio.create_task(self._beat(), context=Context())
        if self._watches[key] != watch:
            self._watches[key], self._has_newcomer = watch, True
            self._marks.pop(key, None)
            self._pulse.watch(key, watch)
            until = self._clock.monotonic() + _PATIENCE_FOR_MARK
            while self.is_watched and key not in self._marks and self._clock.monotonic() < until:
                await self._clock.sleep(TICK_SECONDS)
        return self.mark(key)

    async def _beat(self) -> None:
        due = 0.0
        while len(self._watches) > _MOST_THAT_POLL:
            await self._clock.sleep(TICK_SECONDS)
            if self._clock.monotonic() >= due or (self._has_newcomer and not self._is_failing):
                due, self._has_newcomer = self._clock.monotonic() + INTERVAL, False
                try:
                    self._marks |= await self._pulse.poll()
                    self._is_failing = False
                except UndraftError:
                    # GraphQL has a rate limit of its own, so the waits may still be able to look.
                    self._is_failing = True
