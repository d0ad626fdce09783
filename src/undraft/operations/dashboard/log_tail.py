"""The end of one call's log, for a reader who cannot take all of it."""

import os
from dataclasses import dataclass
from pathlib import Path

_MOST_BYTES = 1 << 16


@dataclass(frozen=True)
class Tail:
    text: str
    offset: int
    """Where the next read starts."""
    has_gap: bool
    """Whether anything before `text` was passed over."""


def read_tail(log: Path, offset: int = 0) -> Tail | None:
    """The newest whole lines after `offset`. None when the log is not on this machine."""
    try:
        with log.open("rb") as file:
            start = file.seek(max(offset, file.seek(0, os.SEEK_END) - _MOST_BYTES))
            data = file.read(_MOST_BYTES)
    except OSError:
        return None
    lines = data[: data.rfind(b"\n") + 1]
    shown = (lines.partition(b"\n")[2] or lines) if start > offset else lines
    return Tail(shown.decode(errors="replace"), start + len(lines), start > offset)
