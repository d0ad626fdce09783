from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from undraft.forges.github import queries
from undraft.forges.github.address import Repository, git_url
from undraft.forges.github.auth import token_for_git
from undraft.forges.github.bodies import fit_body, fit_title, mark, unmark
from undraft.forges.github.ci.ci import GitHubCi
from undraft.forges.github.client import Client
from undraft.forges.github.news import News
from undraft.forges.github.reader import Reader
from undraft.forges.github.records import post_from_rest, pull_from_rest
from undraft.forges.github.replies import Json
from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.errors import NotFoundError, OutageError, RefusedError
from undraft.rules.pulls import Conversation, Issue, NewThread, Post, PullRequest, Review, Thread
from undraft.rules.secrets import Scrubber
from undraft.workspace.git import Remote

T = TypeVar("T")
_MERGE_RETRIES = 3


class GitHubForge:
    """One repository on GitHub. `Forge` says what each method promises."""

    def __init__(self, client: Client, repository: Repository, scrubber: Scrubber) -> None:
        self._client = client
        self._repository = repository
        self._scrub = scrubber
        self._path = f"/repos/{repository.slug}"
        self._reader = Reader(client, repository)
        self._news = News(client, repository, self._reader)
        self._ci = GitHubCi(client, repository, scrubber)

    async def remote(self) -> Remote:
        return Remote.with_token(git_url(self._repository), await token_for_git(self._client, self._repository))

    async def default_branch(self) -> str:
        return str((await self._get("", f"the repository {self._repository.slug}"))["default_branch"])

    async def issue(self, number: int) -> Issue:
        return await self._reader.issue(number)

    async def issue_news(self, number: int) -> Issue:
        return await self._news.issue(number)

    async def pull(self, number: int) -> PullRequest:
        return pull_from_rest(await self._get_pull(number))

    async def pulls_from(self, branch: str) -> list[PullRequest]:
        return await self._reader.pulls_from(branch)

    async def open_pull(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        async def look() -> PullRequest | None:
            candidates = [pull for pull in await self.pulls_from(branch) if pull.state == "open"]
            return min(candidates, key=lambda pull: pull.base != base, default=None)

        async def write() -> PullRequest:
            text = {"title": fit_title(self._scrub(title)), "body": fit_body(self._scrub(body))}
            fields = {"head": branch, "base": base, "draft": True, **text}
            return pull_from_rest(await self._client.write("POST", f"{self._path}/pulls", fields))

        try:
            return await look() or await _confirmed(write(), look)
        except RefusedError as refusal:
            if "draft pull requests are not supported" in str(refusal).lower():
                raise RefusedError(
                    f"{self._repository.slug} does not allow draft pull requests, and unchecked work must not look "
                    "ready. Have its owner turn drafts on, or use --local."
                ) from refusal
            # Someone may have opened it since we looked.
            if pull := await look():
                return pull
            raise

    async def set_draft(self, number: int, draft: bool) -> None:
        async def look() -> bool:
            return (await self.pull(number)).is_draft == draft

        pull = await self._get_pull(number)
        if pull["draft"] != draft:
            mutation = queries.TO_DRAFT if draft else queries.TO_READY
            await _confirmed(self._client.mutate(mutation, id=pull["node_id"]), look)

    async def conversation(self, number: int) -> Conversation:
        return await self._reader.conversation(number)

    async def news(self, number: int) -> Conversation:
        return await self._news.conversation(number)

    async def comment(self, number: int, key: str, body: str) -> Post:
        text = self._mark(key, body)

        def up_to_date(found: tuple[Post, Json] | None) -> Post | None:
            return found[0] if found and found[0].body == unmark(text)[1] else None

        async def look() -> Post | None:
            return up_to_date(await self._reader.our_comment(number, key))

        async def write(method: str, path: str) -> Post:
            return post_from_rest(await self._client.write(method, f"{self._path}/issues/{path}", {"body": text}))

        if found := await self._reader.our_comment(number, key):
            return up_to_date(found) or await _confirmed(write("PATCH", f"comments/{found[1]['fullDatabaseId']}"), look)
        return await _confirmed(write("POST", f"{number}/comments"), look)

    async def post_review(self, number: int, key: str, commit: str, body: str, threads: Sequence[NewThread]) -> Review:
        async def look() -> Review | None:
            return await self._reader.our_review(number, key)

        async def write() -> Review:
            comments = [
                {"path": thread.path, "line": thread.line, "side": "RIGHT", "body": self._mark(thread.key, thread.body)}
                for thread in threads
            ]
            fields = {"event": "COMMENT", "commit_id": commit, "body": self._mark(key, body), "comments": comments}
            reply = await self._client.write("POST", f"{self._path}/pulls/{number}/reviews", fields)
            return Review(**dict(post_from_rest(reply)), commit=commit)

        try:
            return await look() or await _confirmed(write(), look)
        except RefusedError as refusal:
            if "one pending review" in str(refusal):
                raise RefusedError(
                    f"Your account has an unsent review on #{number}, and GitHub takes no other until it is gone. "
                    "Submit or discard it."
                ) from refusal
            raise

    async def reply(self, number: int, thread: Thread, key: str, body: str) -> None:
        async def look() -> bool:
            return await self._reader.has_our_reply(thread, key)

        if not await look():
            await _confirmed(self._client.mutate(queries.REPLY, id=thread.id, body=self._mark(key, body)), look)

    async def resolve(self, number: int, thread: Thread) -> None:
        await _confirmed(self._client.mutate(queries.RESOLVE, id=thread.id), lambda: self._reader.is_resolved(thread))

    async def merge(self, number: int, commit: str) -> None:
        async def look() -> bool:
            pull = await self.pull(number)
            return pull.state == "merged" and pull.head == commit

        methods, retries = await self._reader.merge_methods(), _MERGE_RETRIES
        reason = "the repository allows no way of merging"
        while methods:
            fields = {"sha": commit, "merge_method": methods[0]}
            try:
                await _confirmed(self._client.write("PUT", f"{self._path}/pulls/{number}/merge", fields), look)
                return
            except RefusedError as refusal:
                reason = str(refusal)
            if await look():
                return
            if "Base branch was modified" in reason and retries:
                # Another merge got in first, and GitHub needs a moment to work this one out again.
                retries -= 1
                await self._client.clock.sleep(1)
            elif "not allowed" in reason:
                # A branch rule can forbid a method that the repository's settings allow.
                methods.pop(0)
            else:
                break
        raise RefusedError(f"#{number} was not merged at {commit[:7]}: {reason}")

    async def delete_branch(self, branch: str) -> None:
        try:
            await self._client.write("DELETE", f"{self._path}/git/refs/heads/{quote(branch)}")
        except RefusedError as refusal:
            # Many repositories delete a merged branch themselves.
            if "Reference does not exist" not in str(refusal):
                raise

    async def read_ci(self, question: CiQuestion) -> Verdict:
        return await self._ci.read_ci(question)

    async def save_log(self, check: FailedCheck, path: Path) -> None:
        await self._ci.save_log(check, path)

    async def rerun(self, checks: Sequence[FailedCheck]) -> None:
        await self._ci.rerun(checks)

    def _mark(self, key: str, body: str) -> str:
        # Scrubbing comes before the cut, which could leave half a secret that no longer matches.
        return mark(key, self._scrub(body))

    async def _get_pull(self, number: int) -> Any:
        """Over REST, where asking again about an unchanged pull request costs no quota."""
        return await self._get(f"/pulls/{number}", f"the pull request {self._repository.slug}#{number}")

    async def _get(self, path: str, what: str) -> Any:
        try:
            return await self._client.get(self._path + path)
        except NotFoundError as error:
            raise NotFoundError(
                f"GitHub cannot find {what}. Check that it exists and your token can see it."
            ) from error


async def _confirmed(write: Awaitable[T], look: Callable[[], Awaitable[T | None]]) -> T:
    """The outcome of a write, even if its reply was lost.

    One that does not show is not sent again now, since GitHub may still be at work on it.
    """
    try:
        return await write
    except OutageError:
        if found := await look():
            return found
        raise
