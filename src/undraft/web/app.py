"""Everything that `undraft serve` answers over HTTP."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from undraft.engine.connections import Connections
from undraft.forges.github.webhooks import Notice
from undraft.web.webhook import webhook_route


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

    async def health(_: Request) -> Response:
        healthy = is_healthy()
        return JSONResponse({"healthy": healthy}, 200 if healthy else 503)

    return Starlette(routes=[Route("/health", health), webhook_route(webhook_secret, on_news)])
