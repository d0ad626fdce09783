from collections.abc import Callable
from pathlib import Path
from typing import Self

from undraft.rules.text import printable, uncoloured

_HEAD_CHARACTERS = 32 * 2**20
_TAIL_CHARACTERS = 2**20


def plain(text: str) -> str:
    """Logs are shown on terminals, which would obey control characters."""
    return printable(uncoloured(text.replace("\r\n", "\n").removesuffix("\r").replace("\r", "\n")))


class Log:
    """Scrubbed output, flushed as it comes. Of a flood, it keeps the start and the end."""

    def __init__(self, path: Path, scrubber: Callable[[str], str]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a", encoding="utf-8", errors="replace")
        self._scrubber = scrubber
        self._room = _HEAD_CHARACTERS
        self._tail = ""

    def write(self, lines: str) -> None:
        if self._room > 0:
            self._room -= len(lines) + 1
            self._append(lines)
        else:
            self._tail = f"{self._tail}\n{lines}"[-_TAIL_CHARACTERS:]

    def _append(self, lines: str) -> None:
        self._file.write(self._scrubber(plain(lines)) + "\n")
        self._file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self._tail:
                # The first line may start in the middle of a secret, where the scrubber would not know it.
                self._append("[output left out]\n" + self._tail.partition("\n")[2])
