"""Finds the handler of a REST request."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from tests.rig.github import openapi
from tests.rig.github.web import ApiError, Request, Response

Handler = Callable[[Request], Any]
_MAY_HOLD_SLASHES = {"ref", "branch", "path", "basehead"}


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    pattern: re.Pattern[str]
    handler: Handler
    is_api: bool

    def answer(self, request: Request) -> Response:
        github = request.github
        checked = self.is_api and github.checked
        try:
            if checked and (faults := list(openapi.check_request(self.template, request))):
                github.violations += [f"{request.label}: {fault}" for fault in faults]
                raise ApiError(422, f"Invalid request. {faults[0]}")
            result = self.handler(request)
            response = result if isinstance(result, Response) else Response(200, result)
        except ApiError as error:
            response = error.response()
        if checked:
            faults = openapi.check_reply(self.template, self.method, response)
            github.violations += [f"reply to {request.label}: {fault}" for fault in faults]
        return response


_routes: list[Route] = []


def route(method: str, template: str, *, is_api: bool = True) -> Callable[[Handler], Handler]:
    """Serve a path, written exactly as the OpenAPI file has it. The handler returns a Response, or JSON for a 200.

    It may leave out required fields that nobody reads. With `is_api=False`, as for the link to a job's log, the
    path needs no token, costs no quota and is not checked.
    """

    def group(match: re.Match[str]) -> str:
        return f"(?P<{match[1]}>{'.+' if match[1] in _MAY_HOLD_SLASHES else '[^/]+'})"

    def register(handler: Handler) -> Handler:
        _routes.append(Route(method, template, re.compile(re.sub(r"\{(\w+)\}", group, template)), handler, is_api))
        _routes.sort(key=lambda known: -len(re.sub(r"\{\w+\}", "", known.template)))
        return handler

    return register


def find_route(request: Request) -> Route | None:
    for known in _routes:
        if known.method == request.method and (match := known.pattern.fullmatch(request.path)):
            request.params = {name: unquote(value) for name, value in match.groupdict().items()}
            return known
    return None
