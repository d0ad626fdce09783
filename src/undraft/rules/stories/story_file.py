"""A story's own file, in which the agent keeps its plan and its status."""

import re
from collections.abc import Iterator

from undraft.rules.decoding import codec_of, decode_leniently

_WORKABLE = ("draft", "ready-for-dev", "in-progress", "in-review", "done")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# By line, because agents write titles that are not valid YAML, which must not hide the status.
_STATUS = re.compile(r"^[\"']?status[\"']?[ \t]*:(.*(?:\n[ \t]+[^\s#].*)?)", re.MULTILINE | re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_RESULT = re.compile(r"##\s+Auto\s+Run\s+Result\W*", re.IGNORECASE)


class StoryFile:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self._codec = path, codec_of(content)
        saved = decode_leniently(content)
        self._newline = "\r\n" if "\r\n" in saved else "\n"
        self.text = saved.replace("\r\n", "\n").replace("\r", "\n")
        self._front = _FRONT_MATTER.match(self.text)
        self._statuses = list(_STATUS.finditer(self.text, *self._front.span(1))) if self._front else []

    @property
    def status(self) -> str:
        """The frontmatter's. Prose counts only where that gives none."""
        written = (re.sub(r"(^|\s)#.*", "", found[1]).strip().strip("'\"").strip().lower() for found in self._statuses)
        if status := " and ".join(dict.fromkeys(filter(None, written))):
            return status
        reported = self._reported("Status").lower().rstrip(".")
        return reported if reported in ("done", "blocked") else ""

    @property
    def is_stuck(self) -> bool:
        return self.status not in _WORKABLE

    @property
    def condition(self) -> str:
        return self._reported("Blocking condition")

    @property
    def body(self) -> str:
        return self.text[self._front.end() if self._front else 0 :].strip()

    def reopened(self, status: str) -> bytes:
        """With this status and no result, so that whatever result it holds next is a new one."""
        front = self._front[1] if self._front else ""
        first = self._statuses[0].start() - self._front.start(1) if self._front and self._statuses else 0
        front = f"{front[:first]}status: {status}\n" + re.sub(
            _STATUS.pattern + "\n", "", front[first:], flags=_STATUS.flags
        )
        body = "\n".join(line for line, result in self._lines() if not result).strip()
        return f"---\n{front}---\n\n{body}\n".replace("\n", self._newline).encode(self._codec)

    def _reported(self, label: str) -> str:
        lines = list(self._lines())
        last = max((result for _, result in lines), default=0)
        section = "\n".join(" ".join(line.split()) for line, result in lines if last and result == last)
        found = re.search(rf"^[-* \t]*{label}[* \t]*:(.*)", section, re.MULTILINE | re.IGNORECASE)
        return found[1].strip("*` \t") if found else ""

    def _lines(self) -> Iterator[tuple[str, int]]:
        """Each line of the body, with the number of the result section that it is in, or 0."""
        fence, results, is_result = "", 0, False
        for line in self.body.split("\n"):
            if marks := _FENCE.match(line):
                fence = marks[1] if not fence else "" if marks[1].startswith(fence) else fence
            elif not fence and re.match(r"##?\s", line):
                is_result = bool(_RESULT.fullmatch(line))
                results += is_result
            yield line, results if is_result else 0
