from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.pulls import Conversation, Issue, NewThread, Post, PullRequest, Review, Thread
from undraft.workspace.git import Remote


class Forge(Protocol):
    """One repository on a forge.

    Calls raise `OutageError` when trying later can help and `RefusedError` when it cannot.
    Every post is scrubbed of secrets and carries a `key`. A forge looks for its own post with that key before it
    writes, so a call that is repeated after a crash or a lost reply posts nothing twice.
    """

    async def remote(self) -> Remote:
        """Where git fetches and pushes, with credentials that are fresh now."""

    async def default_branch(self) -> str: ...

    async def issue(self, number: int) -> Issue: ...

    async def issue_news(self, number: int) -> Issue:
        """`issue` for polling: free while nothing changes. Only `closing_pulls` and people's access may be old."""

    async def pull(self, number: int) -> PullRequest:
        """Free while nothing changes."""

    async def pulls_from(self, branch: str) -> list[PullRequest]:
        """Every pull request from this repository's branch, in any state, newest first."""

    async def open_pull(self, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        """Open a draft, or return the pull request that is already open for the branch."""

    async def set_draft(self, number: int, draft: bool) -> None: ...

    async def conversation(self, number: int) -> Conversation: ...

    async def news(self, number: int) -> Conversation:
        """`conversation` for polling: free while nothing changes.

        Every post is there as it reads now. People's access, and each thread's line and resolution, are as they were
        when a post last changed.
        """

    async def comment(self, number: int, key: str, body: str) -> Post:
        """Post on an issue or a pull request, or edit in place our comment with this key."""

    async def post_review(self, number: int, key: str, commit: str, body: str, threads: Sequence[NewThread]) -> Review:
        """Post a review that neither approves nor requests changes, which a pull request's author may do too."""

    async def reply(self, number: int, thread: Thread, key: str, body: str) -> None: ...

    async def resolve(self, number: int, thread: Thread) -> None: ...

    async def merge(self, number: int, commit: str) -> None:
        """Merge only if the head is still `commit`. A refusal has the forge's reason."""

    async def delete_branch(self, branch: str) -> None: ...

    async def read_ci(self, question: CiQuestion) -> Verdict: ...

    async def save_log(self, check: FailedCheck, path: Path) -> None:
        """Write a failed check's whole log, scrubbed, or what the forge says about it where it has no log."""

    async def rerun(self, checks: Sequence[FailedCheck]) -> None: ...
