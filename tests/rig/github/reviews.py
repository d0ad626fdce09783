from __future__ import annotations

from typing import TYPE_CHECKING

from tests.rig.github.accounts import User
from tests.rig.github.issues import Writing, locked

if TYPE_CHECKING:
    from tests.rig.github.pulls import Pull


class Review(Writing):
    typename = "PullRequestReview"

    def __init__(self, pull: Pull, body: str, author: User, state: str, commit: str) -> None:
        super().__init__(pull.repo, body, author)
        self.pull, self.commit = pull, commit
        self.url = f"{pull.url}#pullrequestreview-{self.database_id}"
        self.comments: list[ReviewComment] = []
        self.submit(state)
        pull.reviews.append(self)

    def submit(self, state: str = "COMMENTED") -> None:
        self.state = state
        self.submitted_at = None if state == "PENDING" else self.github.clock()
        if self.submitted_at:
            self.pull.note_review()

    def dismiss(self) -> None:
        self.state = "DISMISSED"

    def is_visible_to(self, user: User) -> bool:
        return self.state != "PENDING" or self.author is user


class ReviewComment(Writing):
    typename = "PullRequestReviewComment"

    def __init__(self, thread: Thread, review: Review, body: str) -> None:
        super().__init__(review.repo, body, review.author)
        self.thread, self.pull_request_review = thread, review
        self.url = f"{review.pull.url}#discussion_r{self.database_id}"
        thread.comments.append(self)
        review.comments.append(self)

    @property
    def state(self) -> str:
        return "PENDING" if self.pull_request_review.state == "PENDING" else "SUBMITTED"

    @property
    def published_at(self) -> float | None:
        submitted_at = self.pull_request_review.submitted_at
        return submitted_at and max(submitted_at, self.created_at)


class Thread:
    typename = "PullRequestReviewThread"

    def __init__(self, review: Review, path: str, line: int, body: str) -> None:
        self.review, self.pull, self.github = review, review.pull, review.github
        self.id = f"{self.typename}_{self.github.next_id()}"
        self.path, self.original_line = path, line
        self.resolved_by: User | None = None
        self.comments: list[ReviewComment] = []
        ReviewComment(self, review, body)
        self.github.nodes[self.id] = self
        self.pull.threads.append(self)

    @property
    def is_resolved(self) -> bool:
        return self.resolved_by is not None

    @property
    def is_outdated(self) -> bool:
        return self.line is None

    @property
    def line(self) -> int | None:
        """Where the line is at the head, or None once it has been changed."""
        shift = 0
        for old, new in self.pull.hunks(f"{self.review.commit}..{self.pull.head}", self.path, context=0):
            if self.original_line in old:
                return None
            # An insertion is given as an empty range that starts at the line before it.
            shift += len(new) - len(old) if old.start < self.original_line else 0
        return self.original_line + shift

    @locked
    def reply(self, body: str, *, by: User | None = None) -> ReviewComment:
        """As on GitHub, a reply joins its author's pending review, or else gets an empty review of its own."""
        by = by or self.github.me
        review = self.pull.pending_review(by) or Review(self.pull, "", by, "COMMENTED", self.pull.head)
        self.pull.note_review()
        return ReviewComment(self, review, body)

    def resolve(self, *, by: User | None = None) -> None:
        self.resolved_by = by or self.github.me

    def unresolve(self) -> None:
        self.resolved_by = None
