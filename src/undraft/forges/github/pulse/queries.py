"""Asks about many runs in one GraphQL query, which costs one point."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from undraft.forges.github.address import Repository
from undraft.forges.github.client import Client
from undraft.forges.github.replies import Json
from undraft.rules.errors import RefusedError

# GitHub counts connections and rounds to the nearest hundred, so 149 cost a point. CI has two, and talk has four.
CI_PER_QUERY = 74
TALK_PER_QUERY = 37

_STATUSES = "status{contexts{context state createdAt}}"
_FRAGMENTS = {
    # Times are whole seconds, so counts tell apart what happens within one. An unsent review is not counted.
    "PullTalk": "PullRequest{state isDraft headRefOid baseRefName mergeable title updatedAt lastEditedAt "
    "comments{totalCount} reviews(states:[APPROVED,CHANGES_REQUESTED,COMMENTED,DISMISSED]){totalCount}}",
    "IssueTalk": "Issue{state title updatedAt lastEditedAt comments{totalCount} labels(first:100){nodes{name}}}",
    "Head": "PullRequest{state isDraft headRefOid mergeable}",
    "Statuses": f"Commit{{{_STATUSES}}}",
    # Asking each suite for its runs would cost 26 times as much as the rollup does.
    "Checks": f"Commit{{{_STATUSES} checkSuites(last:100){{nodes{{id status conclusion updatedAt}}}} "
    "statusCheckRollup{contexts(first:1){checkRunCountsByState{state count}}}}",
}
_UNFINISHED = {"IN_PROGRESS", "PENDING", "QUEUED", "WAITING"}


@dataclass(frozen=True, slots=True)
class Watch:
    """What one run waits on."""

    repository: Repository
    issue: int | None = None
    """Its ticket: comments, edits, labels and closing."""
    pull: int | None = None
    """Its pull request: reviews, comments, pushes, edits, draft state, merging and closing."""
    base: str | None = None
    """The pull request's base branch. Give it where a new conflict matters: each move of it has the run re-read."""
    commit: str | None = None
    """The commit whose CI it waits for. Give it only while it waits, since this is asked at every poll."""


@dataclass(frozen=True)
class Question:
    key: str
    repository: Repository
    fields: dict[str, tuple[str, str]]
    """By name, a field of the repository and the fragment to take from it."""


def about_talk(key: str, watch: Watch) -> Question:
    issue = {"issue": (f"issue(number:{watch.issue:d})", "IssueTalk")} if watch.issue else {}
    pull = {"pull": (f"pullRequest(number:{watch.pull:d})", "PullTalk")} if watch.pull else {}
    return Question(key, watch.repository, issue | pull)


def about_ci(key: str, watch: Watch, *, reads_checks: bool) -> Question:
    commit = {"commit": (f"object(oid:{json.dumps(watch.commit)})", "Checks" if reads_checks else "Statuses")}
    pull = {"pull": (f"pullRequest(number:{watch.pull:d})", "Head")} if watch.pull else {}
    return Question(key, watch.repository, commit | pull)


def talk_signs(answer: Json) -> Any:
    """Whether GitHub has worked out mergeability yet is no news: only a conflict is."""
    pull = answer.get("pull")
    return answer.get("issue"), pull and pull | {"mergeable": pull["mergeable"] == "CONFLICTING"}


def ci_signs(answer: Json) -> Any:
    """Each change sends the CI reader to look, so a job that merely starts is left out."""
    commit, pull = answer["commit"] or {}, answer.get("pull")
    suites = [suite for suite in (commit.get("checkSuites") or {}).get("nodes", ()) if suite]
    rollup = commit.get("statusCheckRollup")
    counts = (rollup and rollup["contexts"]["checkRunCountsByState"]) or ()
    if pull and any(suite["status"] == "IN_PROGRESS" for suite in suites):
        pull = pull | {"mergeable": pull["mergeable"] == "CONFLICTING"}
    return (
        pull,
        commit.get("status"),
        {suite["id"]: suite["conclusion"] and (suite["conclusion"], suite["updatedAt"]) for suite in suites},
        {count["state"]: count["count"] for count in counts if count["count"] and count["state"] not in _UNFINISHED},
    )


async def ask(client: Client, questions: Sequence[Question]) -> dict[str, Json | None]:
    """The answer to each by its key, or None where GitHub refuses it."""
    questions = sorted(questions, key=lambda question: (question.repository.key, question.key))
    if not questions:
        return {}
    groups = [list(group) for _, group in groupby(questions, lambda question: question.repository.key)]
    try:
        data = await client.graphql(_query(groups))
    except RefusedError:
        if len(questions) == 1 or (len(groups) == 1 and not await _is_readable(client, questions[0].repository)):
            return dict.fromkeys(question.key for question in questions)
        # One deleted issue fails the whole query, and must not blind us to the others.
        half = len(questions) // 2
        return await ask(client, questions[:half]) | await ask(client, questions[half:])
    return {
        question.key: {name: data[f"r{outer}"][f"{name}{inner}"] for name in question.fields}
        for outer, group in enumerate(groups)
        for inner, question in enumerate(group)
    }


def _query(groups: list[list[Question]]) -> str:
    parts, used = [], set()
    for outer, group in enumerate(groups):
        repository = group[0].repository
        parts.append(
            f"r{outer}:repository(owner:{json.dumps(repository.owner)},name:{json.dumps(repository.name)}){{id"
        )
        for inner, question in enumerate(group):
            parts += [f"{name}{inner}:{field}{{...{fragment}}}" for name, (field, fragment) in question.fields.items()]
            used |= {fragment for _, fragment in question.fields.values()}
        parts.append("}")
    fragments = (f"fragment {name} on {_FRAGMENTS[name]}" for name in sorted(used))
    return " ".join(["query Pulse{", *parts, "}", *fragments])


async def _is_readable(client: Client, repository: Repository) -> bool:
    try:
        await client.get(f"/repos/{repository.slug}")
    except RefusedError:
        return False
    return True
