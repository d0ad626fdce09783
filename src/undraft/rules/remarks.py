"""What people say to a run, from the terminal or on the forge."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

from pydantic import Field

from undraft.rules.pulls import Conversation, Post, Review, Thread
from undraft.rules.record import Record
from undraft.rules.text import clip, restore
from undraft.rules.tickets import visible

RemarkKind = Literal["comment", "approve", "reply", "resume", "resolve", "cancel", "hold", "unknown"]
MAX_REMARK_CHARACTERS = 65_536
_COMMAND = re.compile(r"^/undraft(?:[ \t]+(\S+)|[ \t]*$)", re.MULTILINE | re.IGNORECASE)
_FOR_THE_REVIEW = re.compile(r"^/undraft[ \t]+(?:dismiss\b.*|review(?!\w|-)[.!:,]*)", re.MULTILINE | re.IGNORECASE)
"""The review pipeline reads these itself."""
_COMMIT = re.compile(r"`?([0-9a-fA-F]{7,40})\b`?")
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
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
    means_head: bool = False
    """An approval of that commit alone, which answers no other gate."""

    @property
    def post(self) -> str:
        """One post can make several remarks, such as an approval and a comment."""
        return self.id.partition(" ")[0]

    @property
    def is_objection(self) -> bool:
        """An unknown command may well have been "stop" or "wait"."""
        return self.kind in ("hold", "unknown")

    @property
    def answer_key(self) -> str:
        return f"answer-{self.post}"

    @property
    def instruction(self) -> str:
        """Their own words, with what "this" in them may point at."""
        if not (thread := self.thread):
            return f"{self.by} wrote:\n\n{self.text}"
        place = f"{thread.path}{f', line {thread.line}' if thread.line else ''}"
        opening = [f"That thread began:\n\n{restore(clip(post.body, 4000))}" for post in thread.posts[:1]]
        return "\n\n".join([f"{self.by} wrote on {place}:", self.text, *opening])


class Inheritance(Record):
    """What the ticket's last run left open, and the forge would not tell a new one."""

    objection: str | None = None
    instructions: tuple[str, ...] = ()
    owed: tuple[str, ...] = ()
    """Those of the instructions that the implementer had yet to carry out."""
    conflicts: tuple[str, ...] = ()
    """Files that may have been pushed with conflict markers in them."""


class Handling(Record):
    comment: int = Field(description="The comment's number, as the prompt gives it")
    action: Literal["instruct", "replan", "hold", "answer", "nothing"]
    text: str = Field("", description="What the implementer or planner must do, or your answer to the person")


class Triage(Record):
    comments: tuple[Handling, ...]


def remarks_in(conversation: Conversation, number: int) -> list[Remark]:
    """All that trusted people said, oldest first."""
    commits = {review.id: review.commit for review in conversation.reviews}
    found = [
        *(remark for post in conversation.comments for remark in _read(post, number)),
        *(remark for review in conversation.reviews for remark in _read_review(review, number)),
        *(remark for thread in conversation.threads for remark in _read_thread(thread, number, commits)),
    ]
    return sorted(found, key=lambda remark: remark.at)


def already_settled(conversation: Conversation, number: int) -> list[Remark]:
    """What a run that adopts a pull request leaves alone: old commands, and comments that were dealt with."""
    posts = [*conversation.comments, *(post for thread in conversation.threads for post in thread.posts)]
    answers, remarks = {post.key for post in posts}, remarks_in(conversation, number)
    approved_at = _last_approved_at(remarks)

    def is_settled(remark: Remark) -> bool:
        if remark.is_objection:
            return remark.at < approved_at
        was_dealt_with = remark.answer_key in answers or bool(remark.thread and remark.thread.resolved_by)
        return was_dealt_with or remark.kind not in ("comment", "reply")

    return list(filter(is_settled, remarks))


def before_the_run(comments: tuple[Post, ...], number: int) -> list[Remark]:
    """An issue's comments are part of the ticket. Only an objection that nobody has answered is still to be heard."""
    answers, remarks = {post.key for post in comments}, remarks_in(Conversation(comments=comments), number)
    approved_at = _last_approved_at(remarks)
    return [said for said in remarks if not said.is_objection or said.answer_key in answers or said.at < approved_at]


def _last_approved_at(remarks: list[Remark]) -> float:
    return max((remark.at for remark in remarks if remark.kind == "approve"), default=0)


def _read_review(review: Review, number: int) -> Iterator[Remark]:
    if review.state == "dismissed" or not review.is_trusted:
        return
    said = [remark.model_copy(update={"commit": remark.commit or review.commit}) for remark in _read(review, number)]
    yield from said
    if review.state == "changes_requested":
        yield _remark(review, "hold", "", number)
    elif review.state == "approved" and all(remark.kind != "approve" for remark in said):
        yield _remark(review, "approve", "", number).model_copy(update={"commit": review.commit, "means_head": True})


def _read_thread(thread: Thread, number: int, commits: Mapping[str, str]) -> Iterator[Remark]:
    for index, post in enumerate(thread.posts):
        reviewed = None if index else commits.get(thread.review_id)
        for remark in _read(post, number):
            # Strangers' posts are left out, so that they never reach an agent as context.
            before = tuple(other for other in thread.posts[:index][-10:] if other.is_ours or other.is_trusted)
            place = {"thread": thread.model_copy(update={"posts": before}), "commit": remark.commit or reviewed}
            yield remark.model_copy(update=place)


def _read(post: Post, number: int) -> Iterator[Remark]:
    if not post.is_trusted or not (text := _FOR_THE_REVIEW.sub("", visible(post.body)).strip()):
        return
    # A command in a code block is being talked about, not given.
    command = _COMMAND.search(_FENCED.sub(lambda block: " " * len(block[0]), text))
    if not command:
        yield _remark(post, "comment", text, number)
        return
    word = (command[1] or "").lower().rstrip(".!:,")
    kind, rest = _COMMANDS.get(word, "unknown"), text[command.end() :].strip()
    commit = _COMMIT.match(rest) if kind == "approve" else None
    words = f"{text[: command.start()]}{rest[commit.end() if commit else 0 :]}".strip()
    if words and kind in ("approve", "resume", "unknown"):
        # They may set a condition, so they are read before the command is obeyed.
        yield _remark(post, "comment", text, number)
    named = {"commit": commit[1].lower(), "means_head": True} if commit else {}
    yield _remark(post, kind, words, number).model_copy(update=named)


def _remark(post: Post, kind: RemarkKind, text: str, number: int) -> Remark:
    said = {"by": post.author.login, "text": text, "at": post.at, "url": post.url, "number": number}
    return Remark.model_validate({"id": f"{post.id} {kind}", "kind": kind, **said})
