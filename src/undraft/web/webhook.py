"""Where GitHub delivers. A signature stands in for the token, and a tunnel's Host is welcome."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from undraft.forges.github import webhooks
from undraft.rules.errors import InputError
from undraft.web.bodies import read_body

WEBHOOK_PATH = "/webhook"


def webhook_route(secret: str | None, on_news: Callable[[webhooks.Notice], None]) -> Route:
    async def receive(request: Request) -> Response:
        if not secret:
            raise HTTPException(404, "Webhooks are off, because the server has no webhook secret.")
        signature = request.headers.get(webhooks.SIGNATURE_HEADER)
        body = await read_body(request, webhooks.LARGEST_DELIVERY) if signature else b""
        if not webhooks.is_signed(secret, body, signature):
            raise HTTPException(401, "The signature does not fit. Give GitHub and Undraft the same webhook secret.")
        try:
            notice = webhooks.read_notice(request.headers.get(webhooks.EVENT_HEADER, ""), body)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        if notice is None:
            return PlainTextResponse("Undraft has no use for this event.")
        on_news(notice)
        return PlainTextResponse("Looking now.", 202)

    return Route(WEBHOOK_PATH, receive, methods=["POST"])
