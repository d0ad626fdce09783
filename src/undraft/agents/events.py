"""What Claude Code's and Codex's streams share: one JSON event a line, among lines that are only text."""

from abc import ABC, abstractmethod
from typing import Any

from undraft.agents.agent import Report
from undraft.agents.answers import json_object

_FIRST_LINES, _LAST_LINES = 10, 30


class Events(ABC):
    def __init__(self) -> None:
        self.report = Report()

    def read(self, line: str) -> str:
        event = json_object(line)
        return self._take(event) if "type" in event else line

    def exited(self, code: int | None) -> None:  # noqa: B027
        """The last event has said it all."""

    @abstractmethod
    def _take(self, event: dict[str, Any]) -> str:
        """Take an event into the report. Returns what the log should show of it."""


def tool_output(text: str) -> str:
    """Indented under its command. Only whole lines are left out, so the scrubber still knows the secrets."""
    lines = text.splitlines()
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1 and "PRIVATE KEY" not in text:
        lines[_FIRST_LINES:-_LAST_LINES] = [f"[{left_out} lines left out]"]
    return "\n".join(f"    {line}" for line in lines)
