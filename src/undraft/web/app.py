"""Everything that `undraft serve` answers over HTTP."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from undraft.engine.connections import Connections
from undraft.forges.github.webhooks import Notice
from undraft.rules.errors import UndraftError
from undraft.web.guard import Guard, with_headers
from undraft.web.pages import Pages
from undraft.web.render import TEMPLATES
from undraft.web.webhook import webhook_route
from undraft.web.words import Words, wants_json


def build_app(
    connections: Connections,
    *,
    token: str,
    host: str,
    port: int,
    webhook_secret: str | None,
    on_news: Callable[[Notice], None],
    on_word: Callable[[str], None],
    is_healthy: Callable[[], bool],
) -> Starlette:
    """The callbacks run on the event loop, and must not block. `on_word` gets the id of the run that was spoken to."""
    guard = Guard(token, host, port)
    pages, words = Pages(connections.store, guard.base), Words(connections, guard.base, on_word)

    async def health(_: Request) -> Response:
        healthy = is_healthy()
        return JSONResponse({"healthy": healthy}, 200 if healthy else 503)

    async def explain(request: Request, error: Exception) -> Response:
        status, message = _status_and_message(error)
        return _refusal(request, status, connections.scrubber(message))

    private = [
        Route("/", pages.board),
        Route("/runs", pages.listing),
        Route("/runs/{run}", pages.run),
        Route("/runs/{run}/logs/{call:int}", pages.log),
        Route("/costs", pages.costs),
        Route("/runs/{run}/{word}", words.speak, methods=["POST"]),
        Route("/switch", words.switch, methods=["POST"]),
    ]
    site = [
        Route("/health", health),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Mount(guard.base, _behind(guard.admit, Router(private))),
        # A wrong path and a missing cookie get the same answer.
        Route("/{anything:path}", guard.sign_in, methods=["GET", "POST"]),
    ]
    return Starlette(
        routes=[webhook_route(webhook_secret, on_news), Mount("", _behind(guard.check_host, Router(site)))],
        middleware=[Middleware(with_headers)],
        exception_handlers=dict.fromkeys((HTTPException, UndraftError, sa.exc.OperationalError), explain),
    )


def _behind(check: Callable[[Request], None], app: ASGIApp) -> ASGIApp:
    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            check(Request(scope))
            await app(scope, receive, send)

    return checked


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, UndraftError):
        return 409, str(error)
    return 503, "The store cannot be reached just now. Try again in a moment."


def _refusal(request: Request, status: int, message: str) -> Response:
    plainly = message or "Open the link that `undraft serve` printed."
    if wants_json(request):
        return JSONResponse({"message": plainly}, status)
    if "text/html" not in request.headers.get("accept", "") or status == 421:
        return PlainTextResponse(plainly, status)
    typed = getattr(request.state, "typed", "")
    page = TEMPLATES.get_template("refused.html").render(status=status, message=message, typed=typed)
    return HTMLResponse(page, status)
