"""Sitting out a database's restart."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import sqlalchemy as sa

T = TypeVar("T")
_PAUSE_SECONDS = 0.2


@dataclass
class Patience:
    """It blocks, since no run can go on without its journal. One outage uses it up for all callers together."""

    seconds: float = 0
    _down_since: float | None = None

    def repeat(self, attempt: Callable[[], T]) -> T:
        """An attempt whose commit went unanswered is made again, so doing it twice must be harmless."""
        while True:
            try:
                result = attempt()
            except sa.exc.OperationalError:
                self._down_since = self._down_since or time.monotonic()
                if time.monotonic() - self._down_since >= self.seconds:
                    raise
                time.sleep(_PAUSE_SECONDS)
            else:
                self._down_since = None
                return result
