"""Who gets in.

A browser sends a host's cookies to every port of that host, and agents' dev servers listen on loopback too. So the
pages live under a path that only the token reveals, and the cookie is bound to that path.
"""

import hmac
import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "undraft"
_COOKIE_SECONDS = 30 * 24 * 3600
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERY_ADDRESS = ("", "0.0.0.0", "::")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Stricter, and browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    token: str
    host: str
    port: int

    @property
    def base(self) -> str:
        return f"/{self._derive('path')[:16]}"

    def check_host(self, request: Request) -> None:
        """A foreign name that resolves to this machine would make a stranger's page our own origin."""
        try:
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        except ValueError:
            name = ""
        if not name or not self._answers_to(name):
            raise HTTPException(
                421, "The dashboard does not answer to that name. Use the link that `undraft serve` printed."
            )

    def sign_in(self, request: Request) -> Response:
        """Trades the link's token for a cookie, which also takes the token out of the address bar."""
        if not _is_same(request.query_params.get("token", "").strip(), self.token):
            raise HTTPException(401, "That token is not the right one." if "token" in request.query_params else "")
        response = RedirectResponse(f"{self.base}/", 303)
        # Lax, so that the link also works when it is followed from a chat. No GET changes anything.
        response.set_cookie(
            self._cookie,
            self._derive("cookie"),
            max_age=_COOKIE_SECONDS,
            path=f"{self.base}/",
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )
        return response

    def admit(self, request: Request) -> None:
        if not _is_same(request.cookies.get(self._cookie, ""), self._derive("cookie")):
            raise HTTPException(401, "")
        if not _is_own_request(request):
            raise HTTPException(403, "That request came from another site, so nothing was done.")

    @property
    def _cookie(self) -> str:
        return f"{_COOKIE}-{self.port}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()

    def _answers_to(self, name: str) -> bool:
        if name in _LOOPBACK or name == self.host.lower():
            return True
        machine = socket.gethostname().lower()
        return self.host in _EVERY_ADDRESS and (_is_address(name) or name in (machine, f"{machine}.local"))


def with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped


def _is_own_request(request: Request) -> bool:
    """SameSite is not enough: to a browser, another port of this host is the same site."""
    site = request.headers.get("sec-fetch-site")
    if request.method in ("GET", "HEAD"):
        return site in (None, "none", "same-origin") or request.headers.get("sec-fetch-dest") == "document"
    if site:
        return site == "same-origin"
    # Over plain HTTP, browsers send Sec-Fetch-Site only to loopback.
    return request.headers.get("origin") == f"{request.url.scheme}://{request.headers['host']}"


def _is_same(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
