"""How many agents may work at once on this server, in all and for each repository."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count


class Slots:
    def __init__(self, total: int, per_repository: Mapping[str, int], on_free: Callable[[], None]) -> None:
        self._total, self._per_repository, self._on_free = total, per_repository, on_free
        self._taken: Counter[str] = Counter()
        self._last_served: dict[str, int] = {}
        self._turns = count()

    def with_room(self) -> list[str]:
        is_full = self._taken.total() >= self._total
        return [] if is_full else [name for name, most in self._per_repository.items() if self._taken[name] < most]

    def next_in_turn(self, seeking: Iterable[str]) -> str | None:
        """Of those with room, the one with the fewest agents at work, and then the one passed over longest."""
        eligible = sorted(set(seeking).intersection(self.with_room()))
        return min(eligible, key=lambda name: (self._taken[name], self._last_served.get(name, -1)), default=None)

    def take(self, repository: str) -> None:
        self._taken[repository] += 1
        self._last_served[repository] = next(self._turns)

    def free(self, repository: str) -> None:
        self._taken[repository] -= 1
        self._on_free()


@dataclass
class Slot:
    """A run's leave to call agents. It lasts until the run turns to anything else."""

    slots: Slots
    repository: str
    is_held: bool = False
    _in_use: asyncio.Lock = field(default_factory=asyncio.Lock)

    def take(self) -> None:
        if not self.is_held:
            self.is_held = True
            self.slots.take(self.repository)

    def give_back(self) -> None:
        if self.is_held:
            self.is_held = False
            self.slots.free(self.repository)

    @asynccontextmanager
    async def seat(self) -> AsyncIterator[None]:
        """A panel's reviewers work side by side in slots that no other run wants, and otherwise in turn."""
        if self._in_use.locked() and self.repository in self.slots.with_room():
            self.slots.take(self.repository)
            try:
                yield
            finally:
                self.slots.free(self.repository)
        else:
            async with self._in_use:
                yield
