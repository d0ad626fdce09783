"""Reads that are made every few seconds, and spend no rate limit while nothing changes.

GraphQL has no conditional requests, so free REST reads say when a query is worth making again. They look at the posts
themselves: `updated_at` counts whole seconds, and a review does not always move it.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from undraft.forges.github.address import Repository
from undraft.forges.github.client import Client
from undraft.forges.github.reader import Reader
from undraft.forges.github.replies import Json, fingerprint
from undraft.rules.errors import NotFoundError
from undraft.rules.pulls import Conversation, Issue

T = TypeVar("T")
_REMEMBERED = 200


class News:
    def __init__(self, client: Client, repository: Repository, reader: Reader) -> None:
        self._client, self._reader = client, reader
        self._path = f"/repos/{repository.slug}"
        self._conversations = _Memory[Conversation]()
        self._issues = _Memory[Issue]()

    async def conversation(self, number: int) -> Conversation:
        lists = (f"pulls/{number}/reviews", f"pulls/{number}/comments", f"issues/{number}/comments")
        reviews, inline, comments = await asyncio.gather(*(self._client.pages(f"{self._path}/{at}") for at in lists))
        unsent = {review["id"] for review in reviews if review["state"] == "PENDING"}
        posts = [
            *(each for each in reviews if each["id"] not in unsent and (each["body"] or each["state"] != "COMMENTED")),
            *(each for each in inline if each["pull_request_review_id"] not in unsent),
            *comments,
        ]

        def is_whole(found: Conversation) -> bool:
            replies = (post for thread in found.threads for post in thread.posts)
            return _ids(posts) <= {post.id for post in (*found.reviews, *replies, *found.comments)}

        return await self._conversations.get(number, _said(posts), self._reader.conversation, is_whole)

    async def issue(self, number: int) -> Issue:
        try:
            shown = await self._client.get(f"{self._path}/issues/{number}")
        except NotFoundError:
            return await self._reader.issue(number)
        comments = await self._client.pages(f"{self._path}/issues/{number}/comments") if shown["comments"] else []
        labels = sorted(label["name"] for label in shown["labels"])
        text = shown["title"], shown["body"] or ""
        is_open = shown["state"] == "open"

        def is_whole(found: Issue) -> bool:
            agrees = ((found.title, found.body), found.is_open, sorted(found.labels)) == (text, is_open, labels)
            return agrees and _ids(comments) <= {post.id for post in found.comments}

        signs = [shown["html_url"], shown["updated_at"], text, is_open, labels, _said(comments)]
        return await self._issues.get(number, signs, self._reader.issue, is_whole)


class _Memory(Generic[T]):
    def __init__(self) -> None:
        self._known: OrderedDict[int, tuple[str, T]] = OrderedDict()

    async def get(
        self, number: int, signs: object, read: Callable[[int], Awaitable[T]], is_whole: Callable[[T], bool]
    ) -> T:
        """What was read before, if the signs are the same. They must have been taken before this call."""
        mark, known = fingerprint(signs), self._known.pop(number, None)
        is_same = known is not None and known[0] == mark
        found = known[1] if known and is_same else await read(number)
        # GraphQL may lag REST. Remembering an answer that lacks a post would hide that post for good.
        if is_same or is_whole(found):
            self._known[number] = mark, found
            if len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return found


def _said(posts: list[Json]) -> list[Any]:
    return [(post["node_id"], post["body"], post.get("state")) for post in posts]


def _ids(posts: list[Json]) -> set[str]:
    return {post["node_id"] for post in posts}
