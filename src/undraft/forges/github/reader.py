"""Reads what takes GraphQL: one request as a rule, and every page when there are more."""

from typing import Any

from undraft.forges.github import queries
from undraft.forges.github.address import Repository
from undraft.forges.github.client import Client
from undraft.forges.github.people import People
from undraft.forges.github.queries import Listing
from undraft.forges.github.records import post_from_graphql, pull_from_graphql, review_from_graphql
from undraft.forges.github.replies import Json, nodes_of, seconds
from undraft.rules.errors import NotFoundError, RefusedError
from undraft.rules.pulls import Conversation, Edit, Issue, Post, PullRequest, Review, Thread


class Reader:
    def __init__(self, client: Client, repository: Repository) -> None:
        self._client = client
        self._repository = repository
        self._people = People(client, repository)

    async def issue(self, number: int) -> Issue:
        try:
            data = await self._query(queries.ISSUE, number=number)
        except NotFoundError:
            raise await self._why_missing(number) from None
        repository, viewer = data["repository"], data["viewer"]["login"]
        node = repository["issueOrPullRequest"]
        if node["__typename"] != "Issue":
            raise RefusedError(f"{self._repository.slug}#{number} is a pull request. Give the number of an issue.")
        edits = await self._edits(node)
        closing = [pull_from_graphql(pull, repository["id"]) for pull in await self._all(node, queries.CLOSING_PULLS)]
        return Issue(
            number=number,
            url=node["url"],
            title=node["title"],
            body=node["body"],
            author=await self._people.confirmed(node["author"]),
            is_open=node["state"] == "OPEN",
            labels=tuple(label["name"] for label in await self._all(node, queries.LABELS)),
            edits=edits,
            comments=await self._posts(await self._all(node, queries.COMMENTS), viewer),
            closing_pulls=tuple(pull for pull in closing if pull.state == "open"),
        )

    async def pulls_from(self, branch: str) -> list[PullRequest]:
        pulls, after = [], None
        while True:
            repository = (await self._query(queries.PULLS_FROM, branch=branch, after=after))["repository"]
            pulls += [pull_from_graphql(node, repository["id"]) for node in nodes_of(repository["pullRequests"])]
            if not (after := _next_cursor(repository["pullRequests"])):
                return [pull for pull in pulls if not pull.is_fork]

    async def merge_methods(self) -> list[str]:
        """Squashing comes first: a run's own commits, failed attempts included, are noise on the base branch."""
        allowed = (await self._query(queries.MERGE_METHODS))["repository"]
        return [method for method in ("squash", "merge", "rebase") if allowed[method]]

    async def conversation(self, number: int) -> Conversation:
        data = await self._query(queries.CONVERSATION, number=number)
        pull, viewer = data["repository"]["pullRequest"], data["viewer"]["login"]
        # Reviews are read first, so that each review that we return has its threads.
        review_nodes = await self._all(pull, queries.REVIEWS)
        threads = [
            thread for node in await self._all(pull, queries.THREADS) if (thread := await self._thread(node, viewer))
        ]
        opened_threads = {thread.review_id for thread in threads}
        reviews = [
            review_from_graphql(await self._post(node, viewer), node)
            for node in review_nodes
            # GitHub wraps each reply in an empty review. Around ours, that would pass for a person's word.
            if node["state"] != "PENDING"
            and (node["body"] or node["state"] != "COMMENTED" or node["id"] in opened_threads)
        ]
        return Conversation(
            reviews=tuple(sorted(reviews, key=lambda review: review.at)),
            threads=tuple(threads),
            comments=await self._posts(await self._all(pull, queries.COMMENTS), viewer),
        )

    async def our_comment(self, number: int, key: str) -> tuple[Post, Json] | None:
        data = await self._query(queries.FIND_COMMENT, number=number)
        return await self._ours(data, data["repository"]["issueOrPullRequest"], queries.COMMENTS, key)

    async def our_review(self, number: int, key: str) -> Review | None:
        data = await self._query(queries.FIND_REVIEW, number=number)
        found = await self._ours(data, data["repository"]["pullRequest"], queries.REVIEWS, key)
        return review_from_graphql(*found) if found else None

    async def has_our_reply(self, thread: Thread, key: str) -> bool:
        data = await self._client.graphql(queries.THREAD, id=thread.id)
        return await self._ours(data, data["node"], queries.THREAD_COMMENTS, key) is not None

    async def is_resolved(self, thread: Thread) -> bool:
        return bool((await self._client.graphql(queries.THREAD, id=thread.id))["node"]["isResolved"])

    async def _query(self, query: str, **variables: object) -> Any:
        return await self._client.graphql(query, owner=self._repository.owner, name=self._repository.name, **variables)

    async def _all(self, parent: Json, listing: Listing) -> list[Json]:
        """Every item of a list whose first page `parent` holds."""
        page = parent[listing.field]
        nodes = nodes_of(page)
        while after := _next_cursor(page):
            data = await self._client.graphql(listing.next_page(parent["__typename"]), id=parent["id"], after=after)
            page = data["node"][listing.field]
            nodes += nodes_of(page)
        return nodes

    async def _ours(self, data: Json, parent: Json, listing: Listing, key: str) -> tuple[Post, Json] | None:
        for node in await self._all(parent, listing):
            if (post := post_from_graphql(node, data["viewer"]["login"])).key == key:
                return post, node
        return None

    async def _post(self, node: Json, viewer: str) -> Post:
        post = post_from_graphql(node, viewer)
        return (
            post if post.is_ours else post.model_copy(update={"author": await self._people.confirmed(node["author"])})
        )

    async def _posts(self, nodes: list[Json], viewer: str) -> tuple[Post, ...]:
        return tuple([await self._post(node, viewer) for node in nodes])

    async def _thread(self, node: Json, viewer: str) -> Thread | None:
        comments = [each for each in await self._all(node, queries.THREAD_COMMENTS) if each["state"] != "PENDING"]
        if not comments:
            return None
        review = comments[0]["pullRequestReview"]
        return Thread(
            id=node["id"],
            review_id=review["id"] if review else "",
            path=node["path"],
            line=node["line"],
            resolved_by=await self._people.confirmed(node["resolvedBy"]) if node["isResolved"] else None,
            is_outdated=node["isOutdated"],
            posts=await self._posts(comments, viewer),
        )

    async def _edits(self, node: Json) -> tuple[Edit, ...]:
        """GitHub keeps edits of the body in a history, newest first, and those of the title in the timeline."""
        history = await self._all(node, queries.BODY_EDITS) if node["userContentEdits"] else []
        if history and node["includesCreatedEdit"]:
            history.remove(min(reversed(history), key=lambda version: version["editedAt"]))
        changes = [(version["editedAt"], version["editor"]) for version in history]
        if (last := (node["lastEditedAt"], node["editor"])) not in changes:
            changes.append(last)
        changes += [(event["createdAt"], event["actor"]) for event in await self._all(node, queries.RENAMES)]
        edits = [Edit(at=seconds(at), editor=await self._people.confirmed(actor)) for at, actor in changes if at]
        # Times are whole seconds. A tie must not let a writer's edit hide a stranger's.
        return tuple(sorted(edits, key=lambda edit: (edit.at, not edit.editor.can_write, edit.editor.login)))

    async def _why_missing(self, number: int) -> RefusedError:
        slug = self._repository.slug
        try:
            # GraphQL forgets a transferred issue, while REST redirects to it.
            moved = await self._client.get(f"/repos/{slug}/issues/{number}")
        except NotFoundError:
            return NotFoundError(
                f"{slug} has no issue #{number}. Check the number, and that your token can see {slug}."
            )
        return RefusedError(f"{slug}#{number} was transferred to {moved['html_url']}. Work on it in that repository.")


def _next_cursor(page: Json) -> str | None:
    return str(page["pageInfo"]["endCursor"]) if page["pageInfo"]["hasNextPage"] else None
