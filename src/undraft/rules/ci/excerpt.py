"""The telling part of a CI log, found in one pass and in bounded memory."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO

from undraft.rules.text import printable, uncoloured

_LINE_LIMIT = 400
_BEFORE, _AFTER = 3, 12
_GAP = "[...]"
_ENDING_LINES = 200
_BLOCK = 500_000
_STAMP = re.compile(r"\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
# A log can have millions of lines. So each pattern begins with a literal, which `re` finds quickly in a whole block.
_CERTAIN_START = r"""
      E\ {3} | (FAILED|ERROR)\ \S+(::|\.py) | _{3,}\ .+\ _{3,}[^\S\n]*$     # pytest
    | [^\S\n]*+(●\ (?!Console) | FAIL\b | ---\ FAIL: | not\ ok\b)           # Jest, Vitest, unittest, go test, TAP
    | error(\[E\d+\])?: | thread\ .+\ panicked\ at                          # cargo
    | panic: | [^\s:]++(?<=\.go):\d+:\d+:                                   # go
    | \*\ What\ went\ wrong | e:\ | \[ERROR\]                               # Gradle, Kotlin, Maven
    | \#\#\[error\](?!Process\ completed)                                   # Actions
"""
_CERTAIN = (
    re.compile(rf"\n(?:{_STAMP.pattern})?+(?x:{_CERTAIN_START})", re.MULTILINE),
    re.compile(r"error(?: TS\d+:|(?<=\d: error)\b|(?<=\d: fatal error)\b)"),  # tsc, mypy, javac, gcc
    re.compile(r" FAILED[^\S\n]*$", re.MULTILINE),
)
_LIKELY = (
    re.compile(r"err(?:or|!)(?!\w)"),
    re.compile(r"exception(?!\w)"),
    re.compile(r"fa(?:tal|iled|ilure|ult(?<=segmentation fault))\b"),
    re.compile(r"traceback \("),
)
_STEP_FAILED = "##[error]Process completed with exit code"
_STEP_ENDS = (re.compile(re.escape(_STEP_FAILED)),)

Line = tuple[int, str]


def excerpt(log: IO[str], limit: int = 8000) -> str:
    """At most `limit` bytes: the first and last errors with their surroundings, and the end of the failed step."""
    certain, likely = _Passages(limit), _Passages(limit)
    recent: deque[Line] = deque(maxlen=_ENDING_LINES)
    ending: list[Line] = []
    lines_before = 0
    for block in _blocks(log):
        lines = block.split("\n")[1:]
        sure = _lines_with(_CERTAIN, block)
        suspect = set() if certain.first or ending else _lines_with(_LIKELY, block.lower())
        ends = {len(lines) - 1, *(() if ending else _lines_with(_STEP_ENDS, block))}
        for at in _worth_reading(sure | suspect, ends, len(lines)):
            line = (lines_before + at, _clean(lines[at]))
            certain.see(line, at in sure, recent)
            if not certain.first and not ending:
                likely.see(line, at in suspect, recent)
            recent.append(line)
            if not ending and line[1].startswith(_STEP_FAILED):
                # What follows is clean-up, which can be far longer than the failure.
                ending = list(recent)
        lines_before += len(lines)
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


def _blocks(log: IO[str]) -> Iterator[str]:
    """Many lines at a time, each with a line break before it. One line can be the whole log, and is then cut short."""
    while block := log.read(_BLOCK):
        block += (rest := log.readline(_LINE_LIMIT * 4))
        while rest and rest[-1] != "\n":
            rest = log.readline(_BLOCK)
        yield "\n" + uncoloured(block.removesuffix("\n"))


def _lines_with(signs: Iterable[re.Pattern[str]], block: str) -> set[int]:
    found = set()
    for sign in signs:
        line, counted_to = -1, 0
        for match in sign.finditer(block):
            line += block.count("\n", counted_to, counted_to := match.start() + 1)
            found.add(line)
    return found


def _worth_reading(matches: set[int], ends: set[int], count: int) -> Iterator[int]:
    """The lines of a block that an excerpt could hold. Its first may belong to a match in the block before."""
    spans = [(at - _BEFORE, at + _AFTER) for at in (-1, *matches)] + [(at - _ENDING_LINES, at) for at in ends]
    unread = 0
    for first, last in sorted(spans):
        yield from range(max(first, unread), unread := max(unread, min(last + 1, count)))


def _clean(raw: str) -> str:
    stamp = _STAMP.match(raw)
    text = printable(raw[stamp.end() if stamp else 0 : _LINE_LIMIT * 4]).rstrip()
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
