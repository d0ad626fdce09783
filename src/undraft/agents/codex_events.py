"""Codex's stream of events, read into a report and a log. It counts tokens, but gives no cost."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from undraft.agents.agent import LOGIN_LAPSED, OVERLOADED, USAGE_LIMIT
from undraft.agents.answers import json_object
from undraft.agents.events import Events, tool_output

# A failed turn has no error code, only Codex's own words. They come before anything that it quotes.
_OUTAGES = {
    r"You.ve hit your (usage|spend)|Quota exceeded|Your workspace is out of credits|rate limit exceeded|"
    r"(exceeded retry limit, last status:|unexpected status) (402|429)": USAGE_LIMIT,
    r"(exceeded retry limit, last status:|unexpected status) 401|"
    r"Your (access token|authentication session) could not be refreshed": f"{LOGIN_LAPSED}: run `codex login`",
    r"(exceeded retry limit, last status:|unexpected status) 5\d\d|We.re currently experiencing high demand|"
    r"Selected model is at capacity|stream disconnected|Connection failed|request timed out": OVERLOADED,
}
_RESET = re.compile(r"again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)")


class CodexEvents(Events):
    def __init__(self) -> None:
        super().__init__()
        self._last_words: str | None = None

    def _take(self, event: dict[str, Any]) -> str:
        report = self.report
        match event:
            case {"type": "thread.started", "thread_id": str(thread_id)}:
                report.session_id = thread_id
                return f"codex, session {thread_id}"
            case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
                report.activity = f"$ {command}"
                return report.activity
            case {"type": "item.completed", "item": dict(item)}:
                return self._completed(item)
            case {"type": "turn.completed"}:
                report.answer, report.finished = self._last_words, True
                usage = event.get("usage") or {}
                return f"Tokens in this session: {usage.get('input_tokens')} in, {usage.get('output_tokens')} out"
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                report.finished = True
                report.outage = next((why for words, why in _OUTAGES.items() if re.match(words, message)), "")
                report.available_at = _reset_time(message)
            case {"type": "error", "message": str(message)}:
                return message
        return ""

    def _completed(self, item: dict[str, object]) -> str:
        match item:
            case {"type": "command_execution", "aggregated_output": str(output), "exit_code": code}:
                return tool_output(output + (f"[exit {code}]" if code else ""))
            case {"type": "error", "message": str(message)}:
                return message
            case {"type": "agent_message", "text": str(text)}:
                self._last_words = text
                self.report.activity = "Answering" if json_object(text) else text
                return text
            case {"type": "file_change", "changes": list(changes)}:
                shown = f"Edit {', '.join(change['path'] for change in changes)}"
            case {"type": "mcp_tool_call", "tool": str(tool), "arguments": dict(given)}:
                shown = " ".join(map(str, (tool, *given.values())))
            case {"type": "reasoning", "text": str(shown)} | {"type": "web_search", "query": str(shown)}:
                pass
            case _:
                return ""
        self.report.activity = shown
        return shown


def _reset_time(message: str) -> float | None:
    """Codex gives local time, cut to the minute, and leaves out the date if it is today's."""
    if found := _RESET.search(message):
        with suppress(ValueError):
            day = datetime.strptime(found[1] + found[2], "%b %d, %Y").date() if found[1] else date.today()
            return datetime.combine(day, datetime.strptime(found[3], "%I:%M %p").time()).timestamp() + 60
    return None
