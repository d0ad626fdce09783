"""The telling part of a CI log, found in one pass and in bounded memory."""

import re
from collections import deque
from collections.abc import Iterator
from typing import IO

_LINE_LIMIT = 400
_BEFORE, _AFTER = 3, 12
_GAP = "[...]"
_STAMP = re.compile(r"\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f](?:(?<=\x1b)\[[0-9;?]*[A-Za-z])?")
# A log can have millions of lines. So a pattern is either tried at the start alone, or begins with a literal.
_CERTAIN_START = re.compile(
    r"""
      E\ {3} | (FAILED|ERROR)\ \S+(::|\.py) | _{3,}\ .+\ _{3,}$     # pytest
    | \s*●\ (?!Console) | \s*FAIL\b                                 # Jest, Vitest, go test, unittest
    | error(\[E\d+\])?: | thread\ .+\ panicked\ at                  # cargo
    | \s*---\ FAIL: | panic: | [^\s:]++(?<=\.go):\d+:\d+:           # go
    | \*\ What\ went\ wrong | e:\ | \[ERROR\]                       # Gradle, Kotlin, Maven
    | \s*not\ ok\b | \#\#\[error\](?!Process\ completed)            # TAP, Actions
    """,
    re.VERBOSE,
)
_COMPILER_ERROR = re.compile(r"error(?: TS\d+:|(?<=\d: error)\b|(?<=\d: fatal error)\b)")  # tsc, mypy, javac, gcc
_LIKELY = (
    re.compile(r"e(?:rror|xception|rr!)(?!\w)"),
    re.compile(r"fa(?:tal|iled|ilure|ult(?<=segmentation fault))\b"),
    re.compile(r"traceback \("),
)
_STEP_FAILED = "##[error]Process completed with exit code"

Line = tuple[int, str]


def excerpt(log: IO[str], limit: int = 8000) -> str:
    """At most `limit` bytes: the first and last errors with their surroundings, and the end of the failed step."""
    certain, likely = _Passages(limit), _Passages(limit)
    recent: deque[Line] = deque(maxlen=200)
    ending: list[Line] = []
    for line in enumerate(map(_clean, _starts_of_lines(log))):
        text = line[1]
        is_certain = _CERTAIN_START.match(text) or _COMPILER_ERROR.search(text) or text.endswith(" FAILED")
        certain.see(line, bool(is_certain), recent)
        if not certain.first and not ending:
            lower = text.lower()
            likely.see(line, any(sign.search(lower) for sign in _LIKELY), recent)
        recent.append(line)
        if not ending and text.startswith(_STEP_FAILED):
            # What follows is clean-up, which can be far longer than the failure.
            ending = list(recent)
    ending = ending or list(recent)
    passages = certain if certain.first else likely
    # Without a sure sign, the last suspects are nearer to the cause than the first.
    first, last = passages.first, [*passages.first, *passages.last][::-1]
    order = (first, last) if certain.first else (last, first)
    chosen: dict[int, str] = {}
    for candidates, share in ((ending[::-1], 0.25), (order[0], 0.7), (order[1], 1), (first, 1), (ending[::-1], 1)):
        _take(candidates, chosen, int(limit * share))
    return "\n".join(_with_gaps(chosen))


class _Passages:
    """The lines around matches: the earliest up to `limit` characters, and the latest."""

    def __init__(self, limit: int) -> None:
        self.first: list[Line] = []
        self.last: deque[Line] = deque(maxlen=200)
        self._room = limit * 2
        self._kept_to = -1
        self._open_to = -1

    def see(self, line: Line, matches: bool, recent: deque[Line]) -> None:
        if matches:
            self._open_to = line[0] + _AFTER
            for back in range(min(_BEFORE, line[0] - self._kept_to - 1), 0, -1):
                self._keep(recent[-back])
        if line[0] <= self._open_to:
            self._keep(line)

    def _keep(self, line: Line) -> None:
        (self.first if self._room > 0 else self.last).append(line)
        self._room -= len(line[1]) + 1
        self._kept_to = line[0]


def _starts_of_lines(log: IO[str]) -> Iterator[str]:
    """One line can be the whole log."""
    while start := log.readline(_LINE_LIMIT * 4):
        rest = start
        while rest and rest[-1] != "\n":
            rest = log.readline(1_000_000)
        yield start


def _clean(raw: str) -> str:
    stamp = _STAMP.match(raw)
    text = _CONTROLS.sub("", raw[stamp.end() :] if stamp else raw).rstrip()
    return text if len(text) <= _LINE_LIMIT else f"{text[:_LINE_LIMIT]} {_GAP}"


def _take(candidates: list[Line], chosen: dict[int, str], limit: int) -> None:
    size = len("\n".join(_with_gaps(chosen)).encode(errors="replace"))
    for number, text in candidates:
        if number not in chosen:
            stands_alone = number - 1 not in chosen and number + 1 not in chosen
            size += len(text.encode(errors="replace")) + 1 + stands_alone * (len(_GAP) + 1)
            if size > limit:
                return
            chosen[number] = text


def _with_gaps(chosen: dict[int, str]) -> Iterator[str]:
    for number in sorted(chosen):
        if number and number - 1 not in chosen:
            yield _GAP
        yield chosen[number]
