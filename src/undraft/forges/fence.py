"""Keeps a process that has lost a run, as by sleeping, from writing to the forge for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


@contextmanager
def fence(check: Callable[[], None]) -> Iterator[None]:
    """Tasks that start inside call `check` at the last moment before each write. It raises to stop the write."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def confirm_right_to_write() -> None:
    _check.get()()
