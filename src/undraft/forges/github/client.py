"""GitHub's REST and GraphQL APIs over HTTP. Whatever goes wrong comes out as one of our own errors."""

import asyncio
import os
import zlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

import httpx2

from undraft.forges.fence import confirm_right_to_write
from undraft.forges.github.address import default_host, is_enterprise_server
from undraft.forges.github.budget import Budget, Clock, Purpose
from undraft.forges.github.faults import Hiccup, RateLimited, TokenRejectedError, check_graphql, check_reply
from undraft.rules.errors import OutageError, RefusedError

_RETRY_PAUSES = (0.1, 0.5)
_LONGEST_PAUSE = 5
"""Seconds that a call may sit out a rate limit. A longer one is an outage, so that the caller can free its slot."""
PAGE_SIZE = 100
_CACHE_BYTES = 12_000_000


@dataclass(frozen=True, slots=True)
class _Cached:
    headers: dict[str, str]
    packed: bytes
    """GitHub's lists repeat themselves, and shrink to about a tenth."""

    @property
    def size(self) -> int:
        return len(self.packed) + 600  # An empty list is kept at a price too.


def api_urls(host: str, env: Mapping[str, str]) -> tuple[str, str]:
    """The REST and GraphQL addresses of a host, as `gh` and Actions have them."""
    default = f"https://{host}/api/v3" if is_enterprise_server(host) else f"https://api.{host}"
    # The variables describe one server, which must never be sent another's token.
    described = urlsplit(env.get("GITHUB_SERVER_URL", "")).netloc.lower() or default_host(env)
    own = env if described == host else {}
    rest = (own.get("GITHUB_API_URL") or default).rstrip("/")
    return rest, own.get("GITHUB_GRAPHQL_URL") or f"{rest.removesuffix('/v3')}/graphql"


class Client:
    """One account on one host. Share it: it holds the request budget and the ETag cache.

    `token` is called once, and again with True after GitHub rejects what it gave.
    Paths are relative to the API's root, such as `/repos/o/r/pulls/1`.
    """

    def __init__(
        self,
        host: str,
        token: Callable[[bool], Awaitable[str]],
        *,
        env: Mapping[str, str] = os.environ,
        clock: Clock | None = None,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self.host = host
        self.api_url, self.graphql_url = api_urls(host, env)
        self.clock = clock or Clock()
        self._fetch_token = token
        self._token: str | None = None
        self._token_lock = asyncio.Lock()
        self._budget = Budget(self.clock)
        self._write_lock = asyncio.Lock()
        self._limited_until = {"core": 0.0, "graphql": 0.0}
        self._cache: OrderedDict[str, _Cached] = OrderedDict()
        self._cached_bytes = 0
        self._skew = 0.0
        self._http = httpx2.AsyncClient(
            headers={
                "Accept": "application/vnd.github+json",
                "User-Agent": "undraft",
                "X-GitHub-Api-Version": "2022-11-28",
            },
            timeout=httpx2.Timeout(30, connect=10, pool=None),
            limits=httpx2.Limits(max_connections=20, keepalive_expiry=30),
            follow_redirects=True,
            transport=transport,
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    def server_now(self) -> float:
        """The time on GitHub's clock, which ours may not match, to within a second or two."""
        return self.clock.now() + self._skew

    async def token(self, rejected: str | None = None) -> str:
        """The current token. Pass one that was rejected to get a fresh one."""
        async with self._token_lock:
            if self._token is None or self._token == rejected:
                self._token = await self._fetch_token(self._token is not None)
            return self._token

    async def get(self, path: str, /, **params: str | int) -> Any:
        """Always asks GitHub, but conditionally: an unchanged answer costs no rate limit."""
        return _body(await self._get(self._url(path, params)))

    async def pages(
        self, path: str, /, key: str | None = None, keep: Callable[[Any], Any] | None = None, **params: str | int
    ) -> list[Any]:
        """The items of every page, or what `keep` takes of each. `key` names the list where the reply is an object."""
        items: list[Any] = []
        url: str | None = self._url(path, {"per_page": PAGE_SIZE, **params})
        while url:
            reply = await self._get(url)
            page = _body(reply)[key] if key else _body(reply)
            items += map(keep, page) if keep else page
            following = reply.links.get("next", {}).get("url")
            if not following and not key and len(page) >= PAGE_SIZE:
                # A full last page keeps its ETag when a page is added after it.
                self._forget(url)
            if following and httpx2.URL(following).netloc != httpx2.URL(self.api_url).netloc:
                raise RefusedError(f"{self.host} named a next page on another host, where the token must not go")
            url = following
        return items

    async def write(self, method: str, path: str, json: Any = None) -> Any:
        """Never sent twice. After an `OutageError` it may have taken effect, so look before writing again."""
        return _body(await self._send("write", method, self._url(path), json=json))

    async def graphql(self, query: str, /, **variables: Any) -> Any:
        """The `data` of a query. Partial data is an error."""
        return await self._graphql("read", query, variables)

    async def mutate(self, mutation: str, /, **variables: Any) -> Any:
        """The `data` of a mutation, which is sent as carefully as a `write`."""
        return await self._graphql("write", mutation, variables)

    @asynccontextmanager
    async def download(self, path: str) -> AsyncIterator[AsyncIterator[str]]:
        """A large text, piece by piece. The token does not follow a redirect to another host."""
        reply = await self._send("read", "GET", self._url(path), stream=True)
        try:
            yield reply.aiter_text()
        except httpx2.RequestError as error:
            raise OutageError(f"A download from {self.host} was cut off", cause=self.host) from error
        finally:
            await reply.aclose()

    def _url(self, path: str, params: Mapping[str, str | int] | None = None) -> str:
        return str(httpx2.URL(f"{self.api_url}/{path.lstrip('/')}").copy_merge_params(params or {}))

    async def _graphql(self, purpose: Purpose, query: str, variables: dict[str, Any]) -> Any:
        reply = await self._send(purpose, "POST", self.graphql_url, json={"query": query, "variables": variables})
        return reply.json()["data"]

    async def _get(self, url: str) -> httpx2.Response:
        cached = self._cache.get(url)
        etag = cached.headers["etag"] if cached else None
        reply = await self._send("poll" if cached else "read", "GET", url, etag=etag)
        self._forget(url)
        if cached and reply.status_code == 304:
            reply = httpx2.Response(200, headers=cached.headers, content=zlib.decompress(cached.packed))
        elif "etag" in reply.headers:
            headers = {name: reply.headers[name] for name in ("etag", "link") if name in reply.headers}
            cached = _Cached(headers, zlib.compress(reply.content, 1))
        else:
            return reply
        self._cache[url] = cached
        self._cached_bytes += cached.size
        while self._cached_bytes > _CACHE_BYTES:
            self._forget(next(iter(self._cache)))
        return reply

    def _forget(self, url: str) -> None:
        if cached := self._cache.pop(url, None):
            self._cached_bytes -= cached.size

    async def _send(
        self,
        purpose: Purpose,
        method: str,
        url: str,
        *,
        json: Any = None,
        etag: str | None = None,
        stream: bool = False,
    ) -> httpx2.Response:
        """Repeats what is safe to repeat: any read, and a write that GitHub certainly did not act on."""
        quota = "graphql" if url == self.graphql_url else "core"
        pauses = iter(_RETRY_PAUSES)
        rejected: str | None = None
        while True:
            await self._wait_for_turn(purpose, quota)
            token = await self.token(rejected)
            headers = {"Authorization": f"Bearer {token}"} | ({"If-None-Match": etag} if etag else {})
            request = self._http.build_request(method, url, json=json, headers=headers)
            try:
                async with self._write_lock if purpose == "write" else nullcontext():
                    if purpose == "write":
                        confirm_right_to_write()
                    return await self._exchange(request, stream=stream)
            except TokenRejectedError:
                if rejected is not None:
                    raise
                rejected = token
            except RateLimited as limit:
                for name in self._limited_until if limit.is_secondary else [quota]:
                    self._limited_until[name] = max(self._limited_until[name], self.clock.now() + limit.seconds)
                if next(pauses, None) is None:
                    raise self._out_of_quota(limit.seconds) from None
            except Hiccup as hiccup:
                pause = next(pauses, None)
                if pause is None or (purpose == "write" and hiccup.may_have_acted):
                    raise OutageError(f"{self.host} is unavailable: {hiccup}", cause=self.host) from None
                await self.clock.sleep(pause)

    async def _wait_for_turn(self, purpose: Purpose, quota: str) -> None:
        own_delay = self._budget.next_write_in() if purpose == "write" else 0
        delay = max(self._limited_until[quota] - self.clock.now(), own_delay)
        if delay > _LONGEST_PAUSE:
            raise self._out_of_quota(delay)
        if delay > 0:
            await self.clock.sleep(delay)
        await self._budget.take(purpose)

    def _out_of_quota(self, seconds: float) -> OutageError:
        message = f"The rate limit of {self.host} is used up for the next {seconds:.0f} seconds"
        return OutageError(message, cause=self.host, until=self.clock.now() + seconds)

    async def _exchange(self, request: httpx2.Request, *, stream: bool) -> httpx2.Response:
        try:
            reply = await self._http.send(request, stream=stream)
            if stream and reply.is_success:
                return reply
            await reply.aread()
        except httpx2.RequestError as error:
            never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            # A protocol error may quote the header that it dislikes, and that could be the token.
            detail = "" if isinstance(error, httpx2.LocalProtocolError) else str(error)
            raise Hiccup(detail or type(error).__name__, may_have_acted=not never_sent) from error
        if date := parsedate_tz(reply.headers.get("date")):
            self._skew = mktime_tz(date) - self.clock.now()
        check_reply(reply, self.host, self.server_now())
        if request.url == self.graphql_url:
            check_graphql(reply, self.server_now())
        return reply


def _body(reply: httpx2.Response) -> Any:
    return reply.json() if reply.content else None
