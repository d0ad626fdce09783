"""A local pull request, as the store keeps it."""

from pydantic import BaseModel, Field

from undraft.rules.ci.verdict import Verdict
from undraft.rules.pulls import Post, PullRequest, Review, Thread


class Document(BaseModel, defer_build=True):
    pull: PullRequest
    reviews: list[Review] = Field(default_factory=list)
    threads: list[Thread] = Field(default_factory=list)
    comments: list[Post] = Field(default_factory=list)
    verdict: Verdict | None = None
    verdict_for: tuple[str, float] | None = None
    """The commit and the wait that the verdict belongs to."""
