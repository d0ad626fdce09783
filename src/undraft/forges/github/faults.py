"""What a reply from GitHub means when it is not the answer."""

from typing import Any

import httpx2

from undraft.rules.errors import NotFoundError, OutageError, RefusedError

_PASSING_GRAPHQL_TROUBLE = ("something went wrong", "timeout", "timedout", "internal", "service_unavailable")
_NOT_OFFERED = ("not accessible", "required scopes", "must have", "upgrade to github", "disabled", "doesn't exist on")


class GitHubRefusedError(RefusedError):
    """`status` is the HTTP status, which is 200 for an error inside a GraphQL reply."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class TooCostlyError(GitHubRefusedError):
    """GitHub gave up on a query. A lighter one may pass, or the same one later."""


class TokenRejectedError(OutageError):
    """An outage to a run, which goes on once its owner has logged in again."""


class Hiccup(Exception):
    """Trouble that the next attempt may not meet."""

    def __init__(self, message: str, *, may_have_acted: bool = True) -> None:
        super().__init__(message)
        self.may_have_acted = may_have_acted


class RateLimited(Exception):
    def __init__(self, reply: httpx2.Response, now: float) -> None:
        headers = reply.headers
        self.is_secondary = headers.get("x-ratelimit-remaining") != "0"
        self.seconds: float = 60
        if headers.get("retry-after", "").isdecimal():
            self.seconds = int(headers["retry-after"])
        elif not self.is_secondary and headers.get("x-ratelimit-reset", "").isdecimal():
            self.seconds = max(1, int(headers["x-ratelimit-reset"]) - now)


def is_not_offered(refusal: RefusedError) -> bool:
    """To this token, plan or version of GitHub. Other refusals, as from an IP allow list, hide what is there."""
    return isinstance(refusal, NotFoundError) or any(sign in str(refusal).lower() for sign in _NOT_OFFERED)


def check_reply(reply: httpx2.Response, host: str, now: float) -> None:
    status = reply.status_code
    if status == 304 or status == 204 or (reply.is_success and not reply.content and reply.request.method != "GET"):
        return
    try:
        body = reply.json()
    except ValueError:
        if reply.is_success:
            raise Hiccup("its reply was cut off, or is not JSON") from None
        body = None
    if reply.is_success:
        return
    message = _explanation(body) or reply.reason_phrase
    if status == 429 or (status == 403 and ("retry-after" in reply.headers or "rate limit" in message.lower())):
        raise RateLimited(reply, now)
    if status >= 500 or status == 408:
        raise Hiccup(f"HTTP {status}")
    if status == 401:
        raise TokenRejectedError(
            f"{host} rejected the token ({message}); run `gh auth login`, or set GH_TOKEN to a valid token", cause=host
        )
    refusal = f"GitHub answered {status} to {reply.request.method} {reply.request.url.path}: {message}"
    raise NotFoundError(refusal) if status in (404, 410) else GitHubRefusedError(refusal, status)


def check_graphql(reply: httpx2.Response, now: float) -> None:
    """GraphQL reports every kind of error, rate limits too, inside a 200."""
    body = reply.json() if reply.content else {}
    errors = body.get("errors")
    if not errors:
        if body.get("data") is None:
            raise Hiccup("its reply holds no data")
        return
    kinds = {error.get("type", "") for error in errors}
    message = "; ".join(error.get("message", "") for error in errors)
    said = " ".join([*kinds, message]).lower()
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or "rate limit" in said or "submitted too quickly" in said:
        raise RateLimited(reply, now)
    if "RESOURCE_LIMITS_EXCEEDED" in kinds:
        raise TooCostlyError(f"GitHub answered: {message}", reply.status_code)
    if kinds == {"NOT_FOUND"}:
        raise NotFoundError(f"GitHub answered: {message}")
    # GitHub gives a refusal a type, and a faulty query a code.
    is_unexplained = not any(error.get("type") or error.get("extensions") for error in errors)
    if is_unexplained or any(sign in said for sign in _PASSING_GRAPHQL_TROUBLE):
        raise Hiccup(message)
    raise GitHubRefusedError(f"GitHub answered: {message}", reply.status_code)


def _explanation(body: Any) -> str:
    if not isinstance(body, dict):
        return ""
    details = [
        error if isinstance(error, str) else error.get("message") or f"{error.get('field')} {error.get('code')}"
        for error in body.get("errors") or ()
    ]
    return "; ".join(filter(None, [body.get("message"), *details]))
