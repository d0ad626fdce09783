"""The ways a request can go wrong that are not the client's doing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from tests.rig.github.web import ApiError, Request, Response

FaultKind = Literal[
    "502",  # not carried out
    "reset",  # not carried out; the connection drops
    "rate_limit",  # the hour's quota is gone until `wait` seconds from now
    "secondary_rate_limit",  # with Retry-After: `wait`
    "graphql_error",  # not carried out; an error inside a 200
    "cut_off",  # carried out; half of the body arrives
    "lost_reply",  # carried out; the connection drops
    "late_502",  # carried out; the reply is a 502
]


@dataclass
class Fault:
    kind: FaultKind | Response
    pattern: str
    times: float
    """How many more requests it strikes. Set it to 0 to end an outage."""
    wait: float

    def matches(self, request: Request) -> bool:
        fits = self.kind != "graphql_error" or request.path == "/graphql"
        return self.times > 0 and fits and re.search(self.pattern, request.label) is not None

    def strike(self, request: Request, carry_out: Callable[[], Response]) -> Response:
        match self.kind:
            case Response():
                return self.kind
            case "cut_off":
                return replace(carry_out(), delivery="cut_off")
            case "rate_limit":
                return rate_limited(request, until=request.github.clock() + self.wait)
            case "secondary_rate_limit":
                refusal = ApiError(403, "You have exceeded a secondary rate limit. Please wait a few minutes.")
                return replace(refusal.response(), headers={"Retry-After": str(int(self.wait))})
            case "graphql_error":
                error = {"message": "Something went wrong while executing your query. Please try again."}
                return Response(200, {"data": None, "errors": [error]})
            case "lost_reply" | "late_502":
                carry_out()
        if self.kind in ("reset", "lost_reply"):
            return Response(0, delivery="reset")
        return Response(502, b"<html><h1>502 Bad Gateway</h1></html>", {"Content-Type": "text/html"})


def rate_limited(request: Request, until: float) -> Response:
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(until))}
    message = "API rate limit exceeded."
    if request.path == "/graphql":
        return Response(200, {"errors": [{"type": "RATE_LIMITED", "message": message}]}, headers)
    return replace(ApiError(403, message).response(), headers=headers)
