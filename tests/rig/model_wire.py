"""The scripted model's steps in the words of the Messages API (Claude Code) and the Responses API (Codex)."""

import json
import time
import uuid
from typing import Any, NamedTuple

from tests.rig.model_steps import Answer, Prose, Read, Refuse, Request, Shell, Step, Tool, UsageLimit

Json = dict[str, Any]


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


def _stream(*events: Json) -> Reply:
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(200, {"content-type": "text/event-stream"}, body.encode())


def _error(status: int, kind: str, message: str, headers: dict[str, str] | None = None, **details: object) -> Reply:
    body = {"type": "error", "error": {"type": kind, "message": message, **details}}
    return Reply(status, headers or {}, json.dumps(body).encode())


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block.get("text", "") for block in _blocks(content))


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


class Messages:
    # What Claude Code itself adds in the user's name.
    _NOT_A_PROMPT = ("<system-reminder>", "[structured-output-enforce]", "[Request interrupted", "Base directory for")

    def request(self, body: Json, headers: dict[str, str]) -> Request:
        prompts: list[str] = []
        results: list[str] = []
        step = 0
        for message in body["messages"]:
            step += message["role"] == "assistant"
            for block in _blocks(message["content"]) if message["role"] == "user" else ():
                if block["type"] == "tool_result":
                    results.append(_text(block.get("content", "")))
                elif block["type"] == "text" and not block["text"].lstrip().startswith(self._NOT_A_PROMPT):
                    prompts.append(block["text"])
                    step, results = 0, []
        tools = {tool["name"]: tool.get("input_schema") for tool in body.get("tools", ())}
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        schema, session = tools.get("StructuredOutput"), headers["x-claude-code-session-id"]
        return Request("claude", prompts, step, results, schema, list(tools), key, session, body)

    def reply(self, request: Request, step: Step, tokens: tuple[int, ...]) -> Reply:
        match step:
            case Refuse(status, kind, message):
                return _error(status, kind, message)
            case UsageLimit(resets_at):
                headers = {
                    "retry-after": str(int(resets_at - time.time())),
                    "anthropic-ratelimit-unified-status": "rejected",
                    "anthropic-ratelimit-unified-reset": str(resets_at),
                    "anthropic-ratelimit-unified-representative-claim": "five_hour",
                }
                return _error(429, "rate_limit_error", "Usage limit reached", headers)
            case Shell(command):
                step = Tool("Bash", {"command": command})
            case Read(path):
                step = Tool("Read", {"file_path": path})
            case Answer(value):
                step = Tool("StructuredOutput", value)
        if isinstance(step, Tool):
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.name, "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}, "tool_use"
        else:
            block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
        message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": request.body["model"]}
        usage = {"input_tokens": tokens[0], "output_tokens": 1}
        usage |= {"cache_read_input_tokens": tokens[2], "cache_creation_input_tokens": tokens[3]}
        return _stream(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": tokens[1]}},
            {"type": "message_stop"},
        )


class Responses:
    _NOT_A_PROMPT = ("<environment_context>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>")
    _STRICT_KEYWORDS = frozenset(
        ("type", "description", "title", "enum", "items", "anyOf", "properties", "required", "additionalProperties")
    )

    def request(self, body: Json, headers: dict[str, str]) -> Request:
        prompts: list[str] = []
        results: list[str] = []
        step = 0
        for item in body["input"]:
            step += item.get("type") == "function_call" or item.get("role") == "assistant"
            if item.get("type") == "function_call_output":
                results.append(_text(item["output"]))
            elif item.get("role") == "user" and not _text(item["content"]).startswith(self._NOT_A_PROMPT):
                prompts.append(_text(item["content"]))
                step, results = 0, []
        schema = (body.get("text") or {}).get("format", {}).get("schema")
        tools = [tool.get("name", tool["type"]) for tool in body.get("tools", ())]
        key = headers.get("authorization", "").removeprefix("Bearer ")
        return Request("codex", prompts, step, results, schema, tools, key, body["prompt_cache_key"], body)

    def reply(self, request: Request, step: Step, tokens: tuple[int, ...]) -> Reply:
        if request.schema and not self._is_strict(request.schema):
            return _error(400, "invalid_request_error", "Invalid schema for response_format")
        match step:
            case Refuse(status, kind, message):
                return _error(503 if status == 529 else status, kind, message)
            case UsageLimit(resets_at):
                return _error(429, "usage_limit_reached", "Usage limit reached", plan_type="plus", resets_at=resets_at)
            case Shell(command):
                step = Tool("exec_command", {"cmd": command, "yield_time_ms": 30_000})
            case Read(path):
                step = Tool("mcp__checkout__read_file", {"path": path})
            case Answer(value):
                step = Prose(json.dumps(value))
        if isinstance(step, Tool):
            namespace, _, name = step.name.rpartition("__")
            item = {"type": "function_call", "call_id": _new_id("call"), "name": name}
            item |= {"arguments": json.dumps(step.input)} | ({"namespace": namespace} if namespace else {})
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        response = {"id": _new_id("resp")}
        usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens[:2])}
        return _stream(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        )

    def _is_strict(self, node: Json) -> bool:
        """Structured outputs refuse optional or extra properties, and many keywords."""
        properties = node.get("properties", {})
        is_closed = node.get("additionalProperties") is False and set(node.get("required", ())) == set(properties)
        parts = [*properties.values(), *node.get("anyOf", ()), *([node["items"]] if "items" in node else ())]
        is_allowed = node.keys() <= self._STRICT_KEYWORDS and (is_closed or node.get("type") != "object")
        return is_allowed and all(map(self._is_strict, parts))


VENDORS = {"/v1/messages": Messages(), "/v1/responses": Responses()}
