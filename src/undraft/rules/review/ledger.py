"""Everything that earlier rounds found and what people said to it, read from the pull request alone."""

import re
from dataclasses import dataclass, field
from typing import Literal

from undraft.rules.pulls import Conversation, Person, Post, Review, Thread
from undraft.rules.review.findings import rank
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.review.rounds import (
    FINDING_ID,
    Closing,
    Round,
    answered_id,
    is_round,
    read_closing,
    read_record,
    read_thread_key,
)
from undraft.rules.text import restore

_DISMISS = re.compile(
    r"^/undraft[ \t]+dismiss\b((?:[^\w\n]|(?:and|findings?)\b|F[0-9a-f]{7}\b)*)", re.MULTILINE | re.IGNORECASE
)
"""Only the ids straight after the word: the reason that follows may name a finding that is to stay."""
_MORE = re.compile(r"^/undraft[ \t]+review\b", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    role: Literal["author", "writer"]
    post: Post


@dataclass
class Entry:
    finding: OpenFinding
    round: int
    last_round: int
    """The latest round that raised it."""
    since: str | None
    """The story under review when it was last raised."""
    thread: Thread | None = None
    replies: list[Reply] = field(default_factory=list)
    """The answers. What they amount to is for reviewers to judge: no keyword rule survives "true, but later"."""
    ignored_replies: int = 0
    reraise: str = ""
    cleared_by: Review | None = None
    was_closed: bool = False
    """We said on the thread that it is cleared. Until then, an open thread is unfinished work, not a reopened one."""
    was_reopened: bool = False
    was_dismissed: bool = False

    @property
    def resolver(self) -> Person | None:
        return self.thread.resolved_by if self.thread else None

    @property
    def state(self) -> Literal["open", "cleared", "dismissed"]:
        """`cleared` is a review's doing and `dismissed` a writer's. Either way, reopening the thread undoes it."""
        if self.was_dismissed:
            return "dismissed"
        # This comes first because a solo user shares our account: only our record tells our resolving from theirs.
        if self.cleared_by and not self.was_reopened:
            return "cleared"
        return "dismissed" if self.resolver and self.resolver.is_trusted else "open"

    @property
    def blocks(self) -> bool:
        return self.state == "open" and self.finding.blocks

    @property
    def standing(self) -> OpenFinding:
        if not self.reraise:
            return self.finding
        return self.finding.model_copy(update={"body": f"{self.finding.body}\n\nRaised again: {self.reraise}"})

    def is_within(self, since: str | None) -> bool:
        """Whether a review from this baseline sees the change that the finding is about."""
        return since is None or since == self.since


@dataclass
class Ledger:
    rounds: list[tuple[Review, Round]] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    request: str = ""
    """The id of the newest comment in which a writer asked for more rounds."""

    @property
    def blockers(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.blocks]

    @property
    def rounds_since_request(self) -> int:
        return sum(round_.request == self.request for _, round_ in self.rounds)

    def has_reviewed(self, commit: str, base: str) -> bool:
        """Only the latest round counts: a later one may have cleared what an earlier one found in this commit."""
        if not self.rounds_since_request:
            return False
        _, last = self.rounds[-1]
        if last.was_blind and any(entry.last_round < len(self.rounds) for entry in self.blockers):
            return False
        is_whole = not last.gaps and last.since is None and bool(self.blockers or not last.cut_blockers)
        return is_whole and (last.commit, last.base) == (commit, base)

    def add(self, review: Review, round_: Round, threaded: list[tuple[OpenFinding, Thread | None]]) -> None:
        self.rounds.append((review, round_))
        number = len(self.rounds)
        for finding, thread in [*threaded, *((finding, None) for finding in round_.loose)]:
            linked = finding if finding.url else finding.model_copy(update={"url": review.url})
            self.entries[finding.id] = Entry(linked, number, number, round_.since, thread)
        # An id can be missing, because a writer can delete a thread.
        for id_, severity in round_.kept.items():
            if entry := self.entries.get(id_):
                entry.finding = entry.finding.model_copy(update={"severity": severity})
                entry.last_round, entry.since, entry.cleared_by = number, round_.since, None
                entry.reraise = round_.reraised.get(id_) or round_.worsened.get(id_, entry.reraise)
        for id_ in round_.cleared:
            if entry := self.entries.get(id_):
                entry.cleared_by, entry.was_closed, entry.was_reopened = review, False, False

    def outcome(self, number: int) -> ReviewOutcome:
        """That round, and what stands now."""
        review, round_ = self.rounds[number - 1]
        findings = [
            entry.standing
            for entry in self.entries.values()
            if entry.state == "open" and (entry.blocks or entry.is_within(round_.since))
        ]
        return ReviewOutcome(
            commit=round_.commit,
            round=number,
            findings=tuple(sorted(findings, key=lambda finding: rank(finding.severity))),
            gaps=round_.gaps,
            flags=round_.flags,
            url=review.url,
        )


def build_ledger(conversation: Conversation, author: str) -> Ledger:
    """`author` is the login of the pull request's author."""
    threads: dict[str, list[tuple[OpenFinding, Thread | None]]] = {}
    round_ids = {review.id for review in filter(is_round, conversation.reviews)}
    for thread in conversation.threads:
        if finding := _finding_of(thread, is_in_round=thread.review_id in round_ids):
            threads.setdefault(thread.review_id, []).append((finding, thread))
    ledger = Ledger()
    for review in filter(is_round, conversation.reviews):
        ledger.add(review, read_record(review), threads.pop(review.id, []))
    # Reviews and threads are paged apart, so a round posted meanwhile can show its threads only. They still count.
    for finding, lone_thread in (pair for pairs in threads.values() for pair in pairs):
        ledger.entries[finding.id] = Entry(finding, len(ledger.rounds), len(ledger.rounds), None, lone_thread)

    for entry in ledger.entries.values():
        for post in entry.thread.posts[1:] if entry.thread else ():
            _hear(entry, post, author)
    for post in sorted((*conversation.comments, *conversation.reviews), key=lambda post: post.at):
        _hear_comment(ledger, post, author)
    return ledger


def _finding_of(thread: Thread, *, is_in_round: bool) -> OpenFinding | None:
    first = next(iter(thread.posts), None)
    if not first or not (identity := read_thread_key(first, is_in_round=is_in_round)):
        return None
    _heading, _, body = first.body.replace("\r\n", "\n").partition("\n\n")
    id_, severity = identity
    return OpenFinding(
        id=id_, path=thread.path, line=thread.line, severity=severity, body=restore(body).strip(), url=first.url
    )


def _hear_comment(ledger: Ledger, post: Post, author: str) -> None:
    """A comment on the pull request answers the findings that it names, which is how one without a thread can be."""
    named = [answered_id(post) or ""] if post.is_ours else FINDING_ID.findall(post.body)
    dismissed = set(FINDING_ID.findall(" ".join(_DISMISS.findall(post.body)))) if post.is_trusted else set()
    for id_ in set(named):
        if entry := ledger.entries.get(id_):
            _hear(entry, post, author)
            entry.was_dismissed |= id_ in dismissed
    if post.is_trusted and _MORE.search(post.body):
        ledger.request = post.id


def _hear(entry: Entry, post: Post, author: str) -> None:
    if post.is_ours:
        if closing := entry.cleared_by and read_closing(post, entry.finding.id, entry.cleared_by):
            entry.was_closed, entry.was_reopened = True, _was_reopened(entry.resolver, closing, post.author, author)
        if answered_id(post):
            entry.replies.append(Reply("author", post.model_copy(update={"body": restore(post.body)})))
    elif author and post.author.login == author:
        entry.replies.append(Reply("author", post))
    elif post.is_trusted:
        entry.replies.append(Reply("writer", post))
    else:
        entry.ignored_replies += 1


def _was_reopened(resolver: Person | None, closing: Closing, us: Person, author: str) -> bool:
    if resolver is None:
        return closing != "refused"
    # A thread that we resolved and that now bears an outside author's name was open in between.
    return closing == "resolved" and resolver.login == author != us.login and not resolver.can_write
