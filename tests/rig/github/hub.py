"""The service: accounts, repositories, quota, and the way of a request through them."""

import base64
import hashlib
import itertools
import shutil
import tempfile
import threading
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from tests.rig.github import gitserver, graph
from tests.rig.github.accounts import Token, TokenKind, User
from tests.rig.github.apps import App
from tests.rig.github.faults import Fault, FaultKind, rate_limited
from tests.rig.github.repo import Repo
from tests.rig.github.routing import Route, find_route
from tests.rig.github.web import ApiError, Request, Response, Server
from tests.rig.programs import node_package

_TOKEN_PREFIXES = {"classic": "ghp_", "fine_grained": "github_pat_", "installation": "ghs_"}


class GitHub:
    def __init__(self, *, checked: bool = True, clock: Callable[[], float] = time.time, quota: int = 5000) -> None:
        # A missing schema must skip the test here, in its own thread.
        node_package("@octokit/openapi")
        node_package("@octokit/graphql-schema")
        self.checked, self.clock, self.quota = checked, clock, quota
        self.lock = threading.RLock()
        self.root = Path(tempfile.mkdtemp(prefix="test-github-"))
        self.users: dict[str, User] = {}
        self.repos: dict[str, Repo] = {}
        self.apps: list[App] = []
        self.nodes: dict[str, Any] = {}
        self.requests: list[Request] = []
        self.spent: Counter[str] = Counter()
        self.violations: list[str] = []
        self.before_write: list[Callable[[Request], object]] = []
        self.after_write: list[Callable[[Request], object]] = []
        self._tokens: dict[str, Token] = {}
        self._faults: list[Fault] = []
        self._listeners: defaultdict[str, list[Callable[..., object]]] = defaultdict(list)
        self._ids = itertools.count(3_000_000_001)
        self._resets_at = clock() + 3600
        self.me = self.user("maintainer")
        self.token = self.create_token(self.me)
        self._server = Server(self)
        self.host = f"127.0.0.1:{self._server.server_address[1]}"
        self.url = f"http://{self.host}"
        self.api_url, self.graphql_url = f"{self.url}/api/v3", f"{self.url}/api/graphql"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        shutil.rmtree(self.root, ignore_errors=True)
        if self.violations:
            raise AssertionError("The test GitHub objects:\n" + "\n".join(dict.fromkeys(self.violations)))

    def env(self, token: Token | None = None) -> dict[str, str]:
        return {
            "GH_HOST": self.host,
            "GH_TOKEN": (token or self.token).value,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_GRAPHQL_URL": self.graphql_url,
        }

    def gh_env(self, token: Token | None = None) -> dict[str, str]:
        """gh speaks plain HTTP to one host name only, so we are its proxy for that name."""
        return {
            "GH_HOST": "github.localhost",
            "GH_TOKEN": (token or self.token).value,
            "HTTP_PROXY": self.url,
            "HTTPS_PROXY": self.url,
            "HOME": str(self.root / "gh-home"),
            "GH_TELEMETRY": "false",
            "GH_NO_UPDATE_NOTIFIER": "1",
        }

    def next_id(self) -> int:
        return next(self._ids)

    def user(self, login: str) -> User:
        return self.users.setdefault(login, User(login, self.next_id()))

    def create_token(self, user: User, kind: TokenKind | None = None) -> Token:
        kind = kind or ("installation" if user.is_bot else "classic")
        token = Token(f"{_TOKEN_PREFIXES[kind]}{self.next_id():036}", user, kind)
        self._tokens[token.value] = token
        return token

    def create_app(self, slug: str = "acme-undraft") -> App:
        self.apps.append(app := App(self, slug))
        return app

    def create_repo(
        self, slug: str = "acme/shop", files: Mapping[str, str | bytes] | None = None, *, default_branch: str = "main"
    ) -> Repo:
        repo = self.repos[slug.lower()] = Repo(self, slug, default_branch)
        repo.commit(default_branch, files or {"README.md": "# Shop\n"}, "Start")
        return repo

    def visible_repo(self, slug: str, token: Token) -> Repo:
        repo = self.repos.get(slug.lower())
        if repo is None or repo.role(token.user) == "none" or token.owner not in (None, repo.owner):
            raise ApiError(404, "Not Found")
        return repo

    def on(self, event: str, listener: Callable[..., object]) -> None:
        self._listeners[event].append(listener)

    def emit(self, event: str, *details: object) -> None:
        for listener in self._listeners[event]:
            listener(*details)

    def fail(self, kind: FaultKind | Response, pattern: str = "", *, times: float = 1, wait: float = 0) -> Fault:
        """Spoil the next requests whose label matches. `times=math.inf` is an outage."""
        self._faults.append(fault := Fault(kind, pattern, times, wait))
        return fault

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    def handle(self, request: Request) -> Response:
        with self.lock:
            request.at, request.token = self.clock(), self._token_of(request)
            if request.path == "/graphql":
                request.operation = graph.describe(request)
            self.requests.append(request)
            if fault := next((fault for fault in self._faults if fault.matches(request)), None):
                fault.times -= 1
        try:
            response = fault.strike(request, lambda: self._carry_out(request)) if fault else self._carry_out(request)
        except Exception:
            self.violations.append(f"{request.label}: {traceback.format_exc()}")
            response = ApiError(500, "The test GitHub failed").response()
        request.status = response.status
        return response

    def _token_of(self, request: Request) -> Token | None:
        scheme, _, value = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            value = base64.b64decode(value).decode().partition(":")[2]
        token = self._tokens.get(value) or next(filter(None, (app.token_for(value) for app in self.apps)), None)
        return token if token and not token.revoked and self.clock() < token.expires_at else None

    def _carry_out(self, request: Request) -> Response:
        # Hooks run without the lock, so that one may wait for another client.
        for hook in list(self.before_write) if request.is_write else ():
            hook(request)
        if request.is_git:
            response = gitserver.answer(request)
        else:
            with self.lock:
                response = self._answer(request)
        for hook in list(self.after_write) if request.is_write else ():
            hook(request)
        return response

    def _answer(self, request: Request) -> Response:
        route = find_route(request)
        if route and not route.is_api:
            return route.answer(request)
        if route is None and request.path != "/graphql":
            self.violations.append(f"{request.label}: not implemented")
            return ApiError(404, "Not Found").response()
        # An App's own signature opens the /app paths, and nothing else does.
        if request.token is None or (request.token.kind == "app") != request.path.startswith("/app/"):
            return ApiError(401, "Bad credentials").response()
        if "User-Agent" not in request.headers:
            return ApiError(403, "Please make sure your request has a User-Agent header").response()
        return self._answer_within_quota(request, request.token, route)

    def _answer_within_quota(self, request: Request, token: Token, route: Route | None) -> Response:
        if self.clock() >= self._resets_at:
            self._resets_at = self.clock() + 3600
            for known in self._tokens.values():
                known.spent.clear()
        resource = "core" if route else "graphql"
        if token.spent[resource] >= self.quota:
            return rate_limited(request, self._resets_at)
        response, cost = (route.answer(request), 1) if route else graph.answer(request)
        if request.method == "GET" and response.status == 200:
            tag = response.headers["ETag"] = f'W/"{hashlib.sha256(response.content).hexdigest()}"'
            if request.headers.get("If-None-Match") == tag:
                response, cost = Response(304, headers={"ETag": tag}), 0
        token.spent[resource] += cost
        self.spent[resource] += cost
        response.headers |= {
            "X-RateLimit-Limit": str(self.quota),
            "X-RateLimit-Remaining": str(max(0, self.quota - token.spent[resource])),
            "X-RateLimit-Used": str(token.spent[resource]),
            "X-RateLimit-Reset": str(int(self._resets_at)),
            "X-RateLimit-Resource": resource,
        }
        return response
