"""Holds REST requests and replies to GitHub's published OpenAPI description."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonschema import Draft4Validator

from tests.rig.github.web import Request, Response
from tests.rig.programs import node_package

Schema = dict[str, Any]
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def check_request(template: str, request: Request) -> Iterator[str]:
    operation = _operation(request.method, template)
    parameters = {item["name"]: item for item in operation.get("parameters", ()) if item["in"] == "query"}
    for name, text in request.query.items():
        if name not in parameters:
            yield f"unknown parameter {name}"
        elif (schema := parameters[name]["schema"]).get("type") != "boolean":
            yield from _faults(int(text) if schema.get("type") == "integer" and text.isdigit() else text, schema)
    if schema := _json_schema(operation.get("requestBody", {})):
        yield from _faults(request.json, schema)
    elif request.json:
        yield "it takes no body"


def check_reply(template: str, method: str, response: Response) -> Iterator[str]:
    """Check a reply, after filling with blanks the required fields that its handler left out."""
    described = _operation(method, template)["responses"].get(str(response.status))
    # The description leaves out many refusals that GitHub gives, so only a success must be listed.
    if described is None and response.status < 400:
        yield f"undocumented status {response.status}"
    elif described and (schema := _json_schema(described)) and not isinstance(response.body, bytes):
        response.body = _filled(response.body, schema)
        yield from _faults(response.body, schema)


def _faults(value: Any, schema: Schema) -> Iterator[str]:
    for error in Draft4Validator(schema).iter_errors(value):
        yield f"{error.json_path}: {error.message[:200]}"
    yield from _undeclared(value, schema, "$")


def _undeclared(value: Any, schema: Schema, path: str) -> Iterator[str]:
    """The description allows any extra field, which would let a misspelt one through."""
    if isinstance(value, list):
        for item in value:
            yield from _undeclared(item, schema.get("items", {}), f"{path}[]")
    elif isinstance(value, dict) and "properties" in schema and not schema.get("additionalProperties"):
        for name, item in value.items():
            if name in schema["properties"]:
                yield from _undeclared(item, schema["properties"][name], f"{path}.{name}")
            else:
                yield f"{path}: undeclared field {name}"


def _filled(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [_filled(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties", {})
    blanks = {name: _blank(fields.get(name, {})) for name in schema.get("required", ()) if name not in value}
    return {name: _filled(item, fields.get(name, {})) for name, item in value.items()} | blanks


def _blank(schema: Schema) -> Any:
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return _blank(choices[0])
    if schema.get("format") == "date-time":
        return "2020-01-01T00:00:00Z"
    return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else _filled({}, schema)


def _json_schema(holder: Schema) -> Schema | None:
    return holder.get("content", {}).get("application/json", {}).get("schema")


@cache
def _description() -> Schema:
    return json.loads((node_package("@octokit/openapi") / "generated" / "api.github.com.json").read_bytes())


@cache
def _operation(method: str, template: str) -> Schema:
    return _as_json_schema(_description()["paths"][template][method.lower()])


@cache
def _component(reference: str) -> Schema:
    _, _, kind, name = reference.split("/")
    return _as_json_schema(_description()["components"][kind][name])


def _as_json_schema(node: Any) -> Any:
    """Inline the references and spell out OpenAPI's `nullable`."""
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _component(node["$ref"])
    schema = {name: _as_json_schema(item) for name, item in node.items() if name not in ("example", "examples")}
    if schema.get("nullable") is not True:
        return schema
    if "type" in schema:
        schema["type"] = [schema["type"], "null"]
    if "enum" in schema:
        schema["enum"] = [*schema["enum"], None]
    if combined := {name: schema.pop(name) for name in ("allOf", "anyOf", "oneOf") if name in schema}:
        schema["anyOf"] = [{"type": "null"}, combined]
    return schema
