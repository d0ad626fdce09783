"""A server's recurring work, which outlasts any fault."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from undraft.rules.errors import UndraftError

log = logging.getLogger("undraft")
_CLEAN_UP_SECONDS = 10
_FORESEEN = (UndraftError, OSError, sa.exc.OperationalError)


async def repeat(
    what: str, chore: Callable[[], Awaitable[object]], seconds: float, sooner: asyncio.Event | None = None
) -> None:
    """Start `chore` every so many seconds, or once `sooner` is set. A fault that lasts is told once."""
    loop, sooner, told = asyncio.get_running_loop(), sooner or asyncio.Event(), None
    while not is_cancelled():
        sooner.clear()
        next_at = loop.time() + seconds
        try:
            await chore()
            told = None
        except Exception as error:
            if told is not type(error):
                tell_fault(what, error)
            told = type(error)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(next_at):
                await sooner.wait()


def is_cancelled() -> bool:
    """A library may swallow a cancellation that comes just as its wait ends, and a loop would then never stop."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


async def end(*tasks: asyncio.Task[Any], again_after: float = _CLEAN_UP_SECONDS) -> None:
    """Cancel tasks and wait for them. One that swallowed its cancellation, and so works on, gets another."""

    timers: list[asyncio.TimerHandle] = []

    def cancel() -> None:
        for task in tasks:
            task.cancel()
        timers.append(asyncio.get_running_loop().call_later(again_after, cancel))

    cancel()
    try:
        await asyncio.gather(*tasks, return_exceptions=True)
    finally:
        timers[-1].cancel()


def tell_fault(what: str, error: Exception) -> None:
    log.warning(
        "Cannot %s for now: %s", what, cause_of(error), exc_info=None if isinstance(error, _FORESEEN) else error
    )


def cause_of(error: Exception) -> str:
    is_foreseen = isinstance(error, _FORESEEN)
    return str(getattr(error, "orig", error)).strip() if is_foreseen else f"a bug in Undraft: {error!r}"
