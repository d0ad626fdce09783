"""Requests, replies and the loopback server that carries them."""

from __future__ import annotations

import contextlib
import gzip
import json
import socket
import struct
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

if TYPE_CHECKING:
    from tests.rig.github.accounts import Token, User
    from tests.rig.github.hub import GitHub
    from tests.rig.github.repo import Repo


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class ApiError(Exception):
    """GitHub's refusal. In GraphQL it becomes an entry of `errors`."""

    def __init__(self, status: int, message: str, errors: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.status, self.message, self.errors = status, message, list(errors)

    def response(self) -> Response:
        body = {"message": self.message, "documentation_url": "https://docs.github.com/rest"}
        return Response(self.status, body | ({"errors": self.errors} if self.errors else {}))


def invalid(resource: str, message: str) -> ApiError:
    return ApiError(422, "Validation Failed", [{"resource": resource, "code": "custom", "message": message}])


@dataclass
class Response:
    status: int = 200
    body: Any = None
    """Bytes are sent as they are, anything else as JSON."""
    headers: dict[str, str] = field(default_factory=dict)
    delivery: Literal["whole", "cut_off", "reset"] = "whole"

    @property
    def content(self) -> bytes:
        if self.body is None:
            return b""
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass(eq=False)
class Request:
    github: GitHub = field(repr=False)
    method: str
    url: str
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    token: Token | None = field(default=None, repr=False)
    params: dict[str, str] = field(default_factory=dict, repr=False)
    operation: str = ""
    """For GraphQL: `query NAME`, or `mutation FIELD`."""
    status: int | None = None
    at: float = 0

    @cached_property
    def path(self) -> str:
        path = urlsplit(self.url).path
        return "/graphql" if path == "/api/graphql" else path.removeprefix("/api/v3")

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.body or "{}")
        except ValueError:
            raise ApiError(400, "Problems parsing JSON") from None

    @property
    def label(self) -> str:
        return f"{self.method} {self.path} {self.operation}".strip()

    @property
    def is_git(self) -> bool:
        return self.path.endswith(("/info/refs", "/git-upload-pack", "/git-receive-pack"))

    @property
    def is_write(self) -> bool:
        if self.is_git:
            # Before a large push, git probes with an empty one.
            return self.path.endswith("/git-receive-pack") and self.body != b"0000"
        return self.operation.startswith("mutation") if self.path == "/graphql" else self.method != "GET"

    @property
    def user(self) -> User:
        return self.token.user

    @property
    def repo(self) -> Repo:
        return self.github.visible_repo(f"{self.params['owner']}/{self.params['repo']}", self.token)

    def page(self, items: Sequence[Any], show: Callable[[Any], Any] = lambda item: item, key: str = "") -> Response:
        """One page of a list. With `key`, it is wrapped beside `total_count`."""
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        shown = [show(item) for item in items[(number - 1) * size : number * size]]
        last = -(-len(items) // size)
        links = ", ".join(
            f'<{self.url.partition("?")[0]}?{urlencode(self.query | {"page": page})}>; rel="{relation}"'
            for relation, page in (("next", number + 1), ("last", last))
        )
        body = {"total_count": len(items), key: shown} if key else shown
        return Response(200, body, {"Link": links} if number < last else {})


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, github: GitHub) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.github = github
        self.connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def stop(self) -> None:
        self._stopping = True
        with contextlib.suppress(OSError):
            socket.create_connection(self.server_address).close()
        self._thread.join()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        # Clients are killed on purpose.
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        github = self.server.github
        # A client that uses us as its proxy, as gh does, sends the whole URL.
        url = github.url + self.path if self.path.startswith("/") else self.path
        self._send(github.handle(Request(github, self.command, url, self.headers, self._read_body())))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = bytearray()
            while size := int(self.rfile.readline() or b"0", 16):
                body += self._read(size + 2)[:size]
            self._read(2)
        else:
            body = self._read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else bytes(body)

    def _read(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data

    def _send(self, response: Response) -> None:
        self.close_connection |= response.delivery != "whole"
        if response.delivery == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        content = response.content
        self.send_response(response.status)
        defaults = {"Content-Type": "application/json; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (defaults | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if response.delivery == "cut_off" else content)

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(self.server.github.clock())

    def log_message(self, format: str, *args: Any) -> None:
        """`github.requests` is the log."""
