"""Issues, pull requests and what is said on them, in our own words."""

from typing import Literal

from undraft.rules.record import Record

HEAD_LAG_SECONDS = 15
"""How long a pull request's head may take to follow a push."""


class Person(Record):
    login: str
    can_write: bool = False
    """Confirmed by the forge, never guessed from a name or an association."""
    is_bot: bool = False

    @property
    def is_trusted(self) -> bool:
        return self.can_write and not self.is_bot


class Post(Record):
    id: str
    url: str = ""
    author: Person
    body: str
    at: float = 0
    key: str | None = None
    """The key that we posted it under. None for everyone else's posts, whatever marker they carry."""

    @property
    def is_ours(self) -> bool:
        return self.key is not None

    @property
    def is_trusted(self) -> bool:
        """Whether it is the word of a person who may steer a run."""
        return not self.is_ours and self.author.is_trusted


class Review(Post):
    state: Literal["approved", "changes_requested", "commented", "dismissed"] = "commented"
    commit: str = ""


class Thread(Record):
    id: str
    review_id: str = ""
    path: str
    line: int | None = None
    resolved_by: Person | None = None
    is_outdated: bool = False
    posts: tuple[Post, ...]


class Conversation(Record):
    """All that was said on a pull request, oldest first. Drafts of reviews are left out."""

    reviews: tuple[Review, ...] = ()
    threads: tuple[Thread, ...] = ()
    comments: tuple[Post, ...] = ()


class NewThread(Record):
    key: str
    path: str
    line: int
    body: str


class PullRequest(Record):
    number: int
    url: str
    """What `undraft run` prints: a link, or the branch's name on the local forge."""
    title: str = ""
    body: str = ""
    author: str = ""
    branch: str
    base: str
    head: str
    state: Literal["open", "merged", "closed"] = "open"
    is_draft: bool = True
    is_fork: bool = False
    is_conflicted: bool | None = None
    """None while the forge is still working it out."""


class Edit(Record):
    """A change to a title or a body."""

    at: float
    editor: Person


class Issue(Record):
    number: int
    url: str
    title: str
    body: str
    author: Person
    is_open: bool
    labels: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    """Oldest first. The last one alone is not enough: a writer's rename may follow a stranger's rewrite."""
    comments: tuple[Post, ...] = ()
    closing_pulls: tuple[PullRequest, ...] = ()
    """Open pull requests that close it when merged."""

    def edits_since(self, at: float) -> tuple[Edit, ...]:
        """A forge counts whole seconds, so an edit in the same second as `at` is among them."""
        return tuple(edit for edit in self.edits if edit.at >= int(at))
