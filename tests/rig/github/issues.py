from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

from tests.rig.github.accounts import User
from tests.rig.github.web import invalid

if TYPE_CHECKING:
    from tests.rig.github.repo import Repo

BODY_LIMIT = 65_536


def locked(method: Callable[..., Any]) -> Callable[..., Any]:
    """Tests change state from their own thread while the server's threads read it."""

    @wraps(method)
    def holding_the_lock(self: Any, *args: Any, **options: Any) -> Any:
        with self.github.lock:
            return method(self, *args, **options)

    return holding_the_lock


def check_body(resource: str, body: str) -> None:
    if len(body) > BODY_LIMIT:
        raise invalid(resource, f"Body is too long (maximum is {BODY_LIMIT} characters)")


class Writing:
    """Anything with an author and a body. Set `author` to None for a deleted account."""

    typename: str

    def __init__(self, repo: Repo, body: str, author: User) -> None:
        check_body(self.typename, body)
        self.repo, self.github, self.body = repo, repo.github, body
        self.author: User | None = author
        self.database_id = self.github.next_id()
        self.id = f"{self.typename}_{self.database_id}"
        self.created_at = self.updated_at = self.github.clock()
        self.last_edited_at: float | None = None
        self.editor: User | None = None
        self.user_content_edits: list[dict[str, Any]] = []
        """Newest first. The first edit also records the original."""
        self.github.nodes[self.id] = self

    @locked
    def edit(self, body: str, *, by: User | None = None) -> None:
        check_body(self.typename, body)
        self.body, self.editor = body, by or self.github.me
        self.last_edited_at = self.updated_at = self.github.clock()
        earlier = self.user_content_edits or [{"editedAt": self.created_at, "editor": self.author}]
        self.user_content_edits = [{"editedAt": self.last_edited_at, "editor": self.editor}, *earlier]

    @property
    def includes_created_edit(self) -> bool:
        return bool(self.user_content_edits)


class Comment(Writing):
    typename = "IssueComment"

    def __init__(self, issue: Issue, body: str, author: User) -> None:
        if not body.strip():
            raise invalid(self.typename, "Body cannot be blank")
        super().__init__(issue.repo, body, author)
        self.issue = issue
        self.url = f"{issue.url}#issuecomment-{self.database_id}"

    @locked
    def delete(self) -> None:
        self.issue.comments.remove(self)
        del self.github.nodes[self.id]


@dataclass
class Event:
    """An entry of an issue's timeline."""

    typename: str
    actor: User
    created_at: float
    label: dict[str, str] | None = None


class Issue(Writing):
    typename = "Issue"
    _url_part = "issues"

    def __init__(self, repo: Repo, title: str, body: str, author: User) -> None:
        if not 0 < len(title.strip()) <= 256:
            raise invalid(self.typename, "title is blank or too long (maximum is 256 characters)")
        super().__init__(repo, body, author)
        self.number = len(repo.numbered) + 1
        self.url = f"{repo.url}/{self._url_part}/{self.number}"
        self.title, self.state = title, "OPEN"
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.events: list[Event] = []
        self.moved_to: Issue | None = None
        self.blocked_by: list[Issue] = []
        """Neither a change to this list nor the closing of an issue in it moves `updated_at`."""
        repo.numbered[self.number] = self

    @property
    def is_open(self) -> bool:
        return self.state == "OPEN"

    @locked
    def comment(self, body: str, *, by: User | None = None) -> Comment:
        self.comments.append(comment := Comment(self, body, by or self.github.me))
        self.updated_at = comment.created_at
        return comment

    def rename(self, title: str, *, by: User | None = None) -> None:
        self.title = title
        self._record("RenamedTitleEvent", by)

    def label(self, name: str, *, by: User | None = None) -> None:
        self.labels.append(name)
        self._record("LabeledEvent", by, {"name": name})

    def unlabel(self, name: str, *, by: User | None = None) -> None:
        self.labels.remove(name)
        self._record("UnlabeledEvent", by, {"name": name})

    def close(self, *, by: User | None = None) -> None:
        self.state = "CLOSED"
        self._record("ClosedEvent", by)

    def reopen(self, *, by: User | None = None) -> None:
        self.state = "OPEN"
        self._record("ReopenedEvent", by)

    @locked
    def transfer(self, repo: Repo) -> Issue:
        self.moved_to = repo.open_issue(self.title, self.body, by=self.author)
        return self.moved_to

    @locked
    def _record(self, typename: str, by: User | None, label: dict[str, str] | None = None) -> None:
        self.updated_at = self.github.clock()
        self.events.append(Event(typename, by or self.github.me, self.updated_at, label))
