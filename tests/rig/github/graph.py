"""Runs GraphQL against GitHub's published schema, with GitHub's rules for pages and cost."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import graphql

from tests.rig.github.web import ApiError, Request, Response, timestamp
from tests.rig.programs import node_package

Resolver = Callable[..., Any]
_resolvers: dict[str, Resolver] = {}
_ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND"}
_MAX_NODES = 500_000


def resolver(*fields: str) -> Callable[[Resolver], Resolver]:
    """Resolve `Type.field` with `function(source, request, **arguments)`.

    A field with no resolver is the source's key of that name, or its attribute in snake case. For a connection,
    give the whole list (or a dict of `nodes` and other fields); for a DateTime, seconds. Where the schema has an
    interface or a union, the value needs a `typename`.
    """

    def register(function: Resolver) -> Resolver:
        _resolvers.update(dict.fromkeys(fields, function))
        return function

    return register


def describe(request: Request) -> str:
    try:
        operation = graphql.get_operation_ast(_parse(request.json["query"]))
    except (ApiError, KeyError, graphql.GraphQLError):
        return "invalid"
    if operation.operation.value == "mutation":
        return " ".join(["mutation", *(field.name.value for field in operation.selection_set.selections)])
    return f"query {operation.name.value}" if operation.name else "query"


def answer(request: Request) -> tuple[Response, int]:
    """The reply, and its cost in points."""
    text, variables = request.json["query"], request.json.get("variables") or {}
    if messages := _validate(text):
        return _rejected(request, messages), 1
    document = _parse(text)
    connections = list(_connections(document, graphql.get_operation_ast(document), variables, 1))
    if sum(requests * size for requests, size in connections) > _MAX_NODES:
        return _rejected(request, [f"This query exceeds the maximum limit of {_MAX_NODES:,} nodes."]), 1
    result = graphql.execute_sync(
        _schema(),
        document,
        context_value=request,
        variable_values=variables,
        field_resolver=_resolve,
        type_resolver=lambda value, *_: value["typename"] if isinstance(value, dict) else value.typename,
    )
    body: dict[str, Any] = {"data": result.data}
    if result.errors:
        body["errors"] = [_error(request, error) for error in result.errors]
    return Response(200, body), max(1, round(sum(requests for requests, _ in connections) / 100))


def _rejected(request: Request, messages: Sequence[str]) -> Response:
    request.github.violations += [f"{request.label}: {message}" for message in messages]
    return Response(200, {"errors": [{"message": message} for message in messages]})


def _error(request: Request, error: graphql.GraphQLError) -> dict[str, Any]:
    cause = error.original_error
    if isinstance(cause, ApiError):
        return {"type": _ERROR_TYPES.get(cause.status, "UNPROCESSABLE"), **error.formatted}
    request.github.violations.append(f"{request.label}: at {error.path}: {cause or error.message!r}")
    return dict(error.formatted)


def _connections(document: Any, node: Any, variables: dict[str, Any], requests: int) -> Iterator[tuple[int, int]]:
    """For each connection, how often it may be asked for and its page size."""
    if isinstance(node, graphql.FragmentSpreadNode):
        node = next(part for part in document.definitions if part.name and part.name.value == node.name.value)
    for argument in getattr(node, "arguments", None) or ():
        if argument.name.value in ("first", "last"):
            value = argument.value
            size = variables.get(value.name.value, 100) if isinstance(value, graphql.VariableNode) else int(value.value)
            yield requests, size
            requests *= size
    for child in node.selection_set.selections if node.selection_set else ():
        yield from _connections(document, child, variables, requests)


def _resolve(source: Any, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Any:
    kind = graphql.get_named_type(info.return_type).name
    paging = {name: arguments.pop(name, None) for name in ("first", "last", "after", "before")}
    if function := _resolvers.get(f"{info.parent_type.name}.{info.field_name}"):
        value = function(source, info.context, **arguments)
    elif isinstance(source, dict):
        value = source[info.field_name]
    else:
        value = getattr(source, _snake_case(info.field_name))
    if kind.endswith("Connection") and value is not None:
        fields = value if isinstance(value, dict) else {"nodes": value}
        return fields | _page(fields["nodes"], info, **paging)
    return timestamp(value) if kind == "DateTime" and not isinstance(value, str) else value


def _page(
    items: Sequence[Any], info: Any, first: int | None, last: int | None, after: str | None, before: str | None
) -> dict[str, Any]:
    size = last if first is None else first
    asked = {getattr(field, "name", field) for field in info.field_nodes[0].selection_set.selections}
    if size is None and {"nodes", "edges"} & {getattr(name, "value", None) for name in asked}:
        raise ValueError(f"You must provide a `first` or `last` value to paginate `{info.field_name}`.")
    if size is not None and not 0 <= size <= 100:
        raise ValueError(f"Requesting {size} records on `{info.field_name}` exceeds the limit of 100 records.")
    start = int(after.removeprefix("cursor")) + 1 if after else 0
    end = int(before.removeprefix("cursor")) if before else len(items)
    if first is not None:
        end = min(end, start + first)
    if last is not None:
        start = max(start, end - last)
    return {
        "totalCount": len(items),
        "nodes": items[start:end],
        "edges": [{"cursor": f"cursor{index}", "node": items[index]} for index in range(start, end)],
        "pageInfo": {
            "hasNextPage": end < len(items),
            "hasPreviousPage": start > 0,
            "startCursor": f"cursor{start}" if start < end else None,
            "endCursor": f"cursor{end - 1}" if start < end else None,
        },
    }


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


@cache
def _parse(text: str) -> graphql.DocumentNode:
    return graphql.parse(text)


@cache
def _validate(text: str) -> list[str]:
    try:
        return [error.message for error in graphql.validate(_schema(), _parse(text))]
    except graphql.GraphQLError as error:
        return [error.message]


@cache
def _schema() -> graphql.GraphQLSchema:
    published = json.loads((node_package("@octokit/graphql-schema") / "schema.json").read_bytes())
    # GitHub sends ids beyond the 32 bits that the specification gives Int.
    graphql.GraphQLInt.coerce_output_value = int
    return graphql.build_client_schema(published.get("data", published), assume_valid=True)
