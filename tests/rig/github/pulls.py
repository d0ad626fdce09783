from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tests.rig.github.accounts import User
from tests.rig.github.gitserver import run_git
from tests.rig.github.issues import Issue, check_body, locked
from tests.rig.github.reviews import Review, Thread
from tests.rig.github.web import ApiError

if TYPE_CHECKING:
    from tests.rig.github.repo import Repo

_CLOSING = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+([\w.-]+/[\w.-]+)?#(\d+)")
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_OWN_PULL = {"APPROVED": "approve", "CHANGES_REQUESTED": "request changes on"}


class Pull(Issue):
    typename = "PullRequest"
    _url_part = "pull"

    def __init__(
        self, repo: Repo, title: str, body: str, author: User, *, ref: str, branch: str, base: str, is_draft: bool
    ) -> None:
        super().__init__(repo, title, body, author)
        self.ref, self.branch, self.base, self.is_draft = ref, branch, base, is_draft
        self.is_fork = ref.startswith("refs/forks/")
        self.head_owner = author if self.is_fork else repo.owner
        self.reviews: list[Review] = []
        self.threads: list[Thread] = []
        self.merged_by_method: str | None = None
        self.merge_commit: str | None = None
        self._asked_about: tuple[str, str | None] | None = None
        self._conflicts: dict[tuple[str, str | None], bool] = {}
        self._hunks: dict[tuple[str, str, int], list[tuple[range, range]]] = {}
        self._move_head()

    @property
    def closes(self) -> list[Issue]:
        if self.base != self.repo.default_branch:
            return []
        named = {int(number) for slug, number in _CLOSING.findall(self.body) if slug in ("", self.repo.slug)}
        return [issue for issue in self.repo.issues if issue.number in named]

    @property
    def conflicts(self) -> bool:
        pair = self.head, self.repo.tip(self.base)
        if pair not in self._conflicts:
            try:
                self._conflicts[pair] = not self.repo.git("merge-tree", "--write-tree", *pair)
            except subprocess.CalledProcessError as error:
                if error.returncode != 1:
                    raise
                self._conflicts[pair] = True
        return self._conflicts[pair]

    def ask_mergeable(self) -> bool | None:
        """GitHub starts to work this out when it is first asked, and answers null meanwhile."""
        asked_before, self._asked_about = self._asked_about, (self.head, self.repo.tip(self.base))
        return not self.conflicts if self.is_open and asked_before == self._asked_about else None

    def hunks(self, span: str, path: str, *, context: int) -> list[tuple[range, range]]:
        """The old and new lines of each hunk of a file's diff."""
        if (key := (span, path, context)) not in self._hunks:
            diff = self.repo.git("diff", f"-U{context}", span, "--", f":(literal){path}")
            self._hunks[key] = [(_lines(*found[:2]), _lines(*found[2:])) for found in _HUNK.findall(diff)]
        return self._hunks[key]

    def follow_branch(self, by: User) -> None:
        if self.ref not in self.repo.refs:
            self.close(by=by)
            return
        self._move_head()
        self.github.emit("synchronize", self, by)

    def _move_head(self) -> None:
        self.head = self.repo.refs[self.ref]
        self.updated_at = self.github.clock()
        self.repo.git("update-ref", f"refs/pull/{self.number}/head", self.head)

    @locked
    def set_draft(self, draft: bool, *, by: User | None = None) -> None:
        if not self.is_open:
            raise ApiError(422, "Pull request is closed")
        if draft and not self.repo.allows_drafts:
            raise ApiError(422, "Draft pull requests are not supported in this repository.")
        if self.is_draft != draft:
            self.is_draft = draft
            self._record("ConvertToDraftEvent" if draft else "ReadyForReviewEvent", by)
            self.github.emit("converted_to_draft" if draft else "ready_for_review", self, by or self.github.me)

    @locked
    def close(self, *, by: User | None = None) -> None:
        super().close(by=by)
        self.github.emit("closed", self, by or self.github.me)

    def pending_review(self, user: User) -> Review | None:
        return next((review for review in self.reviews if review.state == "PENDING" and review.author is user), None)

    @locked
    def review(
        self,
        body: str = "",
        *,
        state: str = "COMMENTED",
        comments: Sequence[tuple[str, int, str]] = (),
        commit: str | None = None,
        by: User | None = None,
    ) -> Review:
        """`state` is COMMENTED, APPROVED, CHANGES_REQUESTED or PENDING. A comment is (path, line, body)."""
        by, commit = by or self.github.me, commit or self.head
        if by is self.author and state in _OWN_PULL:
            raise _unprocessable(f"Review Can not {_OWN_PULL[state]} your own pull request")
        if self.pending_review(by):
            raise _unprocessable("User can only have one pending review per pull request")
        if state in ("COMMENTED", "CHANGES_REQUESTED") and not body and not comments:
            raise _unprocessable("Body is required")
        if commit != self.head and not self.repo.git("cat-file", "--batch-check", input=commit.encode()).count(
            " commit "
        ):
            raise _unprocessable("The commitOID is not part of the pull request")
        for path, line, text in comments:
            check_body("PullRequestReviewComment", text)
            hunks = self.hunks(f"{self.repo.tip(self.base)}...{commit}", path, context=3)
            if not any(line in new for _, new in hunks):
                raise _unprocessable("Line could not be resolved" if hunks else "Path could not be resolved")
        review = Review(self, body, by, state, commit)
        for path, line, text in comments:
            Thread(review, path, line, text)
        self.note_review()
        return review

    def note_review(self) -> None:
        if self.repo.reviews_move_updated_at:
            self.updated_at = self.github.clock()

    @locked
    def merge(self, method: str = "merge", *, sha: str | None = None, by: User | None = None) -> str:
        by = by or self.github.me
        if not self.is_open or self.conflicts:
            raise ApiError(405, "Pull Request is not mergeable")
        if sha not in (None, self.head):
            raise ApiError(409, "Head branch was modified. Review and try the merge again.")
        if self.is_draft:
            raise ApiError(405, "Pull Request is still a draft")
        if method not in self.repo.merge_methods - self.repo.merge_methods_forbidden_by_rule:
            raise ApiError(405, f"{method.title()} merges are not allowed on this repository.")
        if self.repo.merge_refusal:
            raise ApiError(405, self.repo.merge_refusal)
        self.merge_commit = self._rebased() if method == "rebase" else self._merged(squash=method == "squash")
        self.state, self.merged_by_method = "MERGED", method
        self._record("MergedEvent", by)
        self.repo.git("update-ref", f"refs/heads/{self.base}", self.merge_commit)
        self.repo.notice_pushes(by)
        for issue in self.closes:
            issue.close(by=by)
        self.github.emit("closed", self, by)
        return self.merge_commit

    def _merged(self, *, squash: bool) -> str:
        base = self.repo.tip(self.base)
        tree = self.repo.git("merge-tree", "--write-tree", base, self.head)
        parents = ["-p", base] if squash else ["-p", base, "-p", self.head]
        return self.repo.git("commit-tree", tree, *parents, "-m", f"{self.title} (#{self.number})")

    def _rebased(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.repo.git("worktree", "add", "--detach", folder, self.head)
            try:
                run_git(Path(folder), "rebase", "--force-rebase", self.repo.tip(self.base))
                return run_git(Path(folder), "rev-parse", "HEAD").decode().strip()
            except subprocess.CalledProcessError:
                raise ApiError(405, "This branch can't be rebased") from None


def _lines(start: str, count: str) -> range:
    return range(int(start), int(start) + int(count or 1))


def _unprocessable(message: str) -> ApiError:
    return ApiError(422, "Unprocessable Entity", [message])
