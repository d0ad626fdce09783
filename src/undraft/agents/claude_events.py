"""Claude Code's stream of events, read into a report and a log."""

import json
import re
from typing import Any

from undraft.agents.agent import LOGIN_LAPSED, OVERLOADED, USAGE_LIMIT
from undraft.agents.events import Events, tool_output

_NO_CREDIT = "has no credit left"
_OUTAGES = {
    "rate_limit": USAGE_LIMIT,
    "billing_error": _NO_CREDIT,
    "oauth_org_not_allowed": "cannot use your subscription: check that its plan is active and paid",
    "authentication_failed": f"{LOGIN_LAPSED}: run `claude auth login`",
    "server_error": OVERLOADED,
    "overloaded": OVERLOADED,
}
# Claude Code has no name for these refusals, and passes on the API's status and words.
_UNNAMED_OUTAGES = {
    r"API Error: 402 ": _NO_CREDIT,
    r"API Error: 400 You have reached your specified (workspace )?API usage limits": USAGE_LIMIT,
}
# Claude Code gives a cost only at the end. Until then we estimate it from its list prices, in dollars per million.
_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_PRICES: dict[str, tuple[float, ...]] = {
    "fable": (8, 40, 0.2, 10),
    "opus": (4, 20, 0.2, 5),
    "sonnet": (2, 10, 0.1, 2.5),
    "haiku": (0.1, 0.5, 0.01, 0.125),
}
# The first refusal may only mean that a token is due for renewal. All ten retries would take three minutes.
_LOGIN_RETRIES = 3
_TELLING_INPUTS = ("command", "file_path", "pattern", "skill", "url", "query", "description")


class ClaudeEvents(Events):
    def __init__(self, earlier_usd: float) -> None:
        super().__init__()
        self._earlier_usd = earlier_usd
        self._reported_usd = 0.0
        self._estimates: dict[str, dict[str, float]] = {}
        self._message, self._prices = "", _PRICES["opus"]
        self._api_error = ""

    def _take(self, event: dict[str, Any]) -> str:
        report = self.report
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session_id)}:
                report.session_id, report.finished = session_id, False
                return f"claude {event.get('claude_code_version')}, model {event.get('model')}, session {session_id}"
            case {"type": "system", "subtype": "api_retry", "attempt": int(attempt), "error": str(error)}:
                if error == "authentication_failed" and attempt >= _LOGIN_RETRIES:
                    report.outage = _OUTAGES[error]
                return f"Retry {attempt} after {error}"
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(moment)}}:
                report.available_at = moment
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": dict(usage)}}:
                self._estimate(self._message, usage)
            case {"type": "stream_event", "event": {"type": "message_start", "message": dict(message)}}:
                self._message = self._count(message)
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                self._api_error = str(event.get("error") or "")
                if not self._api_error:
                    self._count(message)
                return "\n".join(filter(None, map(self._said, blocks)))
            case {"type": "user", "message": {"content": list(blocks)}}:
                return "\n".join(filter(None, map(_returned, blocks)))
            case {"type": "result"}:
                return self._finish(event)
        return ""

    def _said(self, block: object) -> str:
        match block:
            case {"type": "text", "text": str(text)}:
                shown = text
            case {"type": "tool_use", "name": "StructuredOutput"}:
                self.report.activity = "Answering"
                return ""
            case {"type": "tool_use", "name": str(name), "input": dict(given)}:
                subject = next((given[key] for key in _TELLING_INPUTS if key in given), "")
                shown = f"$ {subject}" if name == "Bash" else f"{name} {subject}"
            case _:
                return ""
        if not self._api_error:
            self.report.activity = shown
        return shown

    def _count(self, message: dict[str, Any]) -> str:
        model, message_id = str(message.get("model")), str(message.get("id"))
        self._prices = next((prices for family, prices in _PRICES.items() if family in model), _PRICES["opus"])
        self._estimate(message_id, message.get("usage") or {})
        return message_id

    def _estimate(self, message_id: str, usage: dict[str, Any]) -> None:
        """Several events repeat one message's usage, so only its growth counts."""
        counted = self._estimates.setdefault(message_id, {})
        for kind, price in zip(_TOKENS, self._prices, strict=True):
            tokens = usage.get(kind)
            if isinstance(tokens, int) and (more := tokens - counted.get(kind, 0)) > 0:
                counted[kind] = tokens
                self.report.cost_usd = (self.report.cost_usd or 0) + more * price / 1e6

    def _finish(self, event: dict[str, Any]) -> str:
        report = self.report
        report.finished = True
        report.answer = event.get("structured_output", report.answer)
        report.over_budget |= event.get("subtype") == "error_max_budget_usd"
        match event:
            # The total runs on from earlier calls, and lacks those that were killed, so it is the second choice.
            case {"model_usage_since_last_result": dict(models)}:
                self._reported_usd += sum(usage.get("costUSD", 0) for usage in models.values())
                report.cost_usd = self._reported_usd
            case {"total_cost_usd": int(total) | float(total)}:
                report.cost_usd = total - self._earlier_usd if total >= self._earlier_usd else report.cost_usd or 0
        report.gave_up = event.get("subtype") == "error_max_structured_output_retries"
        if event.get("is_error"):
            report.outage = _outage(self._api_error, str(event.get("result")))
            return "\n".join(map(str, event.get("errors") or ()))
        return f"Answer: {json.dumps(report.answer, ensure_ascii=False)}" if report.answer is not None else ""


def _outage(api_error: str, said: str) -> str:
    if api_error == "unknown":
        return next((why for words, why in _UNNAMED_OUTAGES.items() if re.match(words, said)), "")
    return _OUTAGES.get(api_error, "")


def _returned(block: object) -> str:
    match block:
        case {"type": "tool_result", "content": str(text)} if text != "Structured output provided successfully":
            return tool_output(text)
        case {"type": "tool_result", "content": list(parts)}:
            return tool_output("\n".join(part.get("text", "") for part in parts))
    return ""
