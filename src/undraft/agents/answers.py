"""An answer's way out, as a schema, and back, as checked and scrubbed data."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from undraft.rules.record import Record
from undraft.rules.text import storable

_STRICT_KEYWORDS = ("type", "description", "enum")
_MAX_FAULTS = 5


class InvalidAnswerError(Exception):
    pass


def json_object(text: str) -> dict[str, Any]:
    """The object in `text`; an empty one if it holds anything else."""
    try:
        return dict(json.loads(text)) if text.lstrip().startswith("{") else {}
    except (ValueError, RecursionError):
        return {}


def checked_answer(answer: object, schema: type[Record], scrubber: Callable[[str], str]) -> dict[str, Any]:
    if answer is None:
        raise InvalidAnswerError("gave no answer")
    if isinstance(answer, str):
        # A model that is not held to the schema likes to put its JSON in a code fence.
        text = answer.strip().removeprefix("```json").strip("`").strip()
        answer = json_object(text)
        if not answer and text != "{}":
            raise InvalidAnswerError("gave no answer: its last words are not a JSON object")
    try:
        return schema.model_validate(_cleaned(answer, scrubber)).model_dump(mode="json", by_alias=True)
    except RecursionError:
        raise InvalidAnswerError("gave an invalid answer: it is nested too deeply") from None
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:_MAX_FAULTS]]
        raise InvalidAnswerError(f"gave an invalid answer: {'; '.join(faults)}") from None


def _cleaned(value: object, scrubber: Callable[[str], str]) -> object:
    match value:
        case str():
            return scrubber(storable(value))
        case list():
            return [_cleaned(item, scrubber) for item in value]
        case dict():
            return {_cleaned(key, scrubber): _cleaned(item, scrubber) for key, item in value.items()}
    return value


def strict_schema(schema: type[Record]) -> dict[str, Any]:
    """The subset that OpenAI's strict mode takes. The limits that it leaves out are still checked by us."""
    whole = schema.model_json_schema()

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            # A reference may have no description beside it, so it is written out.
            own = {key: value for key, value in node.items() if key != "$ref"}
            return strict(whole["$defs"][node["$ref"].rpartition("/")[2]] | own)
        result = {key: node[key] for key in _STRICT_KEYWORDS if key in node}
        if "const" in node:
            result["enum"] = [node["const"]]
        if "items" in node:
            result["items"] = strict(node["items"])
        if options := node.get("anyOf") or node.get("oneOf"):
            result["anyOf"] = [strict(option) for option in options]
        if node.get("type") == "object":
            properties = {name: strict(field) for name, field in node["properties"].items()}
            result |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return result

    return strict(whole)
