"""Paces one client's requests, so that GitHub's secondary limits are never met and short bursts are never slowed."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Purpose = Literal["read", "poll", "write"]
Urgency = Literal["usual", "first", "prompted"]
"""A `first` look is not paced like a poll, even at what was read before. Nor is one that news has `prompted`. All
other requests leave room for first looks."""

_ROOM_FOR_FIRST_LOOKS = 50
_urgency = ContextVar[Urgency]("urgency", default="usual")


@contextmanager
def reading_as(urgency: Urgency) -> Iterator[None]:
    """Holds for this task, and for those that it starts."""
    before = _urgency.set(urgency)
    try:
        yield
    finally:
        _urgency.reset(before)


class Clock:
    """Real time. Tests pass a subclass."""

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _Pace:
    """Lets `burst` callers through at once, and after that `per_minute`, evenly spread and in order of arrival."""

    def __init__(self, clock: Clock, *, burst: int, per_minute: int) -> None:
        self._clock = clock
        self._gap = 60 / per_minute
        self._slack = (burst - 1) * self._gap
        self._due = float("-inf")
        self._queue = asyncio.Lock()

    async def take(self) -> None:
        async with self._queue:
            if (delay := self._due - self._slack - self._clock.monotonic()) > 0:
                await self._clock.sleep(delay)
            self._due = max(self._due, self._clock.monotonic()) + self._gap


class _Cap:
    """Lets at most `limit` callers through in any stretch of `seconds`."""

    def __init__(self, clock: Clock, *, limit: int, seconds: float) -> None:
        self._clock = clock
        self._seconds = seconds
        self._times = deque([float("-inf")] * limit, maxlen=limit)
        self._queue = asyncio.Lock()
        self._back_queue = asyncio.Lock()

    def delay(self, sparing: int = 0) -> float:
        return max(0, self._times[sparing] + self._seconds - self._clock.monotonic())

    async def take_sparing(self, places: int) -> None:
        """Waits, in nobody's way, until `places` would still be free."""
        async with self._back_queue:
            while (delay := self.delay(places)) > 0.001:
                await self._clock.sleep(delay)
            await self.take()

    async def take(self) -> None:
        async with self._queue:
            if delay := self.delay():
                await self._clock.sleep(delay)
            self._times.append(self._clock.monotonic())


class Budget:
    """Under 300 requests a minute in all; under 80 writes a minute and 500 an hour.

    Polls, the reads that were made before, are spread out, which leaves room for work that is new.
    """

    def __init__(self, clock: Clock) -> None:
        # Longer than a minute, because a burst waits for connections and so reaches GitHub later than it left.
        self._requests = _Cap(clock, limit=295, seconds=66)
        self._polls = _Pace(clock, burst=60, per_minute=200)
        self._writes = _Pace(clock, burst=40, per_minute=39)
        self._hourly_writes = _Cap(clock, limit=495, seconds=3600)

    def next_write_in(self) -> float:
        return self._hourly_writes.delay()

    async def take(self, purpose: Purpose) -> None:
        urgency = _urgency.get()
        if purpose == "poll" and urgency == "usual":
            await self._polls.take()
        elif purpose == "write":
            await self._hourly_writes.take()
            await self._writes.take()
        await (self._requests.take() if urgency == "first" else self._requests.take_sparing(_ROOM_FOR_FIRST_LOOKS))
