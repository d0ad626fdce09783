"""What people say to a run, from the terminal or on the forge."""

import re
from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import Field

from undraft.rules.pulls import Conversation, Post, Review, Thread
from undraft.rules.record import Record
from undraft.rules.tickets import visible

RemarkKind = Literal["comment", "approve", "reply", "resume", "resolve", "cancel", "unknown"]
MAX_REMARK_CHARACTERS = 65_536
_COMMAND = re.compile(r"\A/undraft(?:\s+(\S+))?(?:\s+(.*))?\Z", re.DOTALL | re.IGNORECASE)
_COMMANDS: dict[str, RemarkKind] = {word: word for word in get_args(RemarkKind) if word not in ("comment", "unknown")}


class Remark(Record):
    id: str
    kind: RemarkKind
    by: str
    text: str = ""
    at: float = 0
    url: str = ""
    number: int | None = None
    """The issue or pull request where it was said. None for the terminal."""
    thread: Thread | None = None
    """The thread that it belongs to, with the posts that it follows."""
    commit: str | None = None
    """The commit that the person is known to have seen, or the start of it."""


class Handling(Record):
    comment: int = Field(description="The comment's number, as the prompt gives it")
    action: Literal["instruct", "replan", "answer", "nothing"]
    text: str = Field("", description="What the implementer or planner must do, or your answer to the person")


class Triage(Record):
    comments: tuple[Handling, ...]


def remarks_in(conversation: Conversation, number: int) -> list[Remark]:
    """All that trusted people said, oldest first."""
    found = [
        *(remark for post in conversation.comments for remark in _read(post, number)),
        *(remark for review in conversation.reviews for remark in _read_review(review, number)),
        *(remark for thread in conversation.threads for remark in _read_thread(thread, number)),
    ]
    return sorted(found, key=lambda remark: remark.at)


def _read_review(review: Review, number: int) -> Iterator[Remark]:
    if review.state == "dismissed" or not review.is_trusted:
        return
    said = [remark.model_copy(update={"commit": review.commit}) for remark in _read(review, number)]
    yield from said
    if review.state == "approved" and all(remark.kind != "approve" for remark in said):
        yield _remark(review, "approve", "", number).model_copy(
            update={"id": f"{review.id}-approval", "commit": review.commit}
        )


def _read_thread(thread: Thread, number: int) -> Iterator[Remark]:
    for index, post in enumerate(thread.posts):
        for remark in _read(post, number):
            # Strangers' posts are left out, so that they never reach an agent as context.
            before = tuple(other for other in thread.posts[:index][-10:] if other.is_ours or other.is_trusted)
            yield remark.model_copy(update={"thread": thread.model_copy(update={"posts": before})})


def _read(post: Post, number: int) -> Iterator[Remark]:
    if not post.is_trusted or not (text := visible(post.body)):
        return
    command = _COMMAND.match(text)
    if not command:
        yield _remark(post, "comment", text, number)
        return
    word, rest = (command[1] or "").lower().rstrip(".!:,"), command[2] or ""
    if word in ("review", "dismiss"):
        return  # The review pipeline reads these itself.
    remark = _remark(post, _COMMANDS.get(word, "unknown"), rest, number)
    if word == "approve" and re.fullmatch(r"`?[0-9a-fA-F]{7,40}`?", rest):
        remark = remark.model_copy(update={"commit": rest.strip("`").lower()})
    yield remark


def _remark(post: Post, kind: RemarkKind, text: str, number: int) -> Remark:
    return Remark(id=post.id, kind=kind, by=post.author.login, text=text, at=post.at, url=post.url, number=number)
