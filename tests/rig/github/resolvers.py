"""The GraphQL fields that are not plain attributes of our objects."""

import subprocess
from dataclasses import dataclass
from typing import Any

from tests.rig.github.accounts import User
from tests.rig.github.graph import resolver
from tests.rig.github.issues import Issue, Writing
from tests.rig.github.pulls import Pull
from tests.rig.github.repo import Repo
from tests.rig.github.reviews import Thread
from tests.rig.github.web import ApiError, Request

_WRITINGS = ("Issue", "PullRequest", "IssueComment", "PullRequestReview", "PullRequestReviewComment")


@dataclass
class Commit:
    repo: Repo
    oid: str
    typename = "Commit"

    @property
    def id(self) -> str:
        return f"C_{self.oid}"


def _commit(repo: Repo, name: str) -> Commit | None:
    if name in repo.refs.values():
        return Commit(repo, name)
    try:
        return Commit(repo, repo.git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"))
    except subprocess.CalledProcessError:
        return None


def _branch(repo: Repo, name: str) -> dict[str, Any] | None:
    tip = repo.tip(name)
    return tip and {"name": name, "target": Commit(repo, tip), "repository": repo}


def _labels(issue: Issue) -> list[dict[str, str]]:
    return [{"id": f"L_{name}", "name": name, "color": "ededed", "description": ""} for name in issue.labels]


_PLAIN = {
    "User.name": lambda user: None,
    "Bot.login": lambda bot: bot.login.removesuffix("[bot]"),
    "Repository.nameWithOwner": lambda repo: repo.slug,
    "Repository.defaultBranchRef": lambda repo: _branch(repo, repo.default_branch),
    "Repository.hasIssuesEnabled": lambda repo: True,
    "Repository.mergeCommitAllowed": lambda repo: "merge" in repo.merge_methods,
    "Repository.squashMergeAllowed": lambda repo: "squash" in repo.merge_methods,
    "Repository.rebaseMergeAllowed": lambda repo: "rebase" in repo.merge_methods,
    "Issue.labels": _labels,
    "PullRequest.labels": _labels,
    "PullRequest.headRefName": lambda pull: pull.branch,
    "PullRequest.headRefOid": lambda pull: pull.head,
    "PullRequest.headRepositoryOwner": lambda pull: pull.head_owner,
    "PullRequest.baseRefName": lambda pull: pull.base,
    "PullRequest.baseRefOid": lambda pull: pull.repo.tip(pull.base),
    "PullRequest.baseRef": lambda pull: _branch(pull.repo, pull.base),
    "PullRequest.isCrossRepository": lambda pull: pull.is_fork,
    "PullRequest.merged": lambda pull: pull.state == "MERGED",
    "PullRequest.mergeable": lambda pull: {None: "UNKNOWN", True: "MERGEABLE", False: "CONFLICTING"}[
        pull.ask_mergeable()
    ],
    "PullRequestReview.commit": lambda review: Commit(review.repo, review.commit),
    **{f"{kind}.repository": lambda item: item.repo for kind in (*_WRITINGS, "Commit")},
    **{f"{kind}.fullDatabaseId": lambda item: str(item.database_id) for kind in _WRITINGS},
}
for _field, _read in _PLAIN.items():
    resolver(_field)(lambda source, request, read=_read, **_: read(source))


@resolver("Query.viewer")
def viewer(_: None, request: Request) -> User:
    return request.user


@resolver("Query.repository")
def repository(_: None, request: Request, owner: str, name: str, followRenames: bool) -> Repo:
    try:
        return request.github.visible_repo(f"{owner}/{name}", request.token)
    except ApiError:
        raise ApiError(404, f"Could not resolve to a Repository with the name '{owner}/{name}'.") from None


@resolver("Query.node")
def node(_: None, request: Request, id: str, kind: type = object) -> Any:
    if id not in request.github.nodes or not isinstance(request.github.nodes[id], kind):
        raise ApiError(404, f"Could not resolve to a node with the global id of '{id}'")
    return request.github.nodes[id]


@resolver("Repository.viewerPermission")
def viewer_permission(repo: Repo, request: Request) -> str | None:
    return None if request.token.kind == "installation" else repo.role(request.user).upper()


@resolver("Repository.object")
def git_object(repo: Repo, request: Request, oid: str = "", expression: str = "") -> Commit | None:
    return _commit(repo, oid or expression)


@resolver("Repository.ref")
def ref(repo: Repo, request: Request, qualifiedName: str) -> dict[str, Any] | None:
    return _branch(repo, qualifiedName.removeprefix("refs/heads/"))


def _numbered(repo: Repo, number: int, kinds: tuple[type, ...], name: str) -> Issue:
    item = repo.numbered.get(number)
    if type(item) not in kinds or item.moved_to:
        raise ApiError(404, f"Could not resolve to {name} with the number of {number}.")
    return item


@resolver("Repository.issue")
def issue(repo: Repo, request: Request, number: int) -> Issue:
    return _numbered(repo, number, (Issue,), "an Issue")


@resolver("Repository.pullRequest")
def pull_request(repo: Repo, request: Request, number: int) -> Issue:
    return _numbered(repo, number, (Pull,), "a PullRequest")


@resolver("Repository.issueOrPullRequest")
def issue_or_pull_request(repo: Repo, request: Request, number: int) -> Issue:
    return _numbered(repo, number, (Issue, Pull), "an issue or pull request")


@resolver("Repository.pullRequests")
def pull_requests(
    repo: Repo,
    request: Request,
    headRefName: str | None = None,
    baseRefName: str | None = None,
    states: list[str] | None = None,
    orderBy: dict[str, str] | None = None,
) -> list[Pull]:
    found = [
        pull
        for pull in repo.pulls
        if headRefName in (None, pull.branch)
        and baseRefName in (None, pull.base)
        and (not states or pull.state in states)
    ]
    if orderBy:
        found.sort(key=lambda pull: (getattr(pull, orderBy["field"].lower()), pull.number))
    return found[::-1] if orderBy and orderBy["direction"] == "DESC" else found


@resolver("Issue.timelineItems", "PullRequest.timelineItems")
def timeline_items(issue: Issue, request: Request, itemTypes: list[str] | None = None) -> list[Any]:
    wanted = itemTypes and {kind.title().replace("_", "") for kind in itemTypes}
    return [event for event in issue.events if not wanted or event.typename in wanted]


@resolver("Issue.closedByPullRequestsReferences")
def closing_pulls(issue: Issue, request: Request, includeClosedPrs: bool = False, **_: bool) -> list[Pull]:
    return [pull for pull in issue.repo.pulls if (includeClosedPrs or pull.state != "CLOSED") and issue in pull.closes]


@resolver(*(f"{kind}.viewerDidAuthor" for kind in _WRITINGS))
def viewer_did_author(item: Writing, request: Request) -> bool:
    return item.author is request.user


@resolver("PullRequest.commits")
def commits(pull: Pull, request: Request) -> list[dict[str, Commit]]:
    oids = pull.repo.git("rev-list", "--reverse", f"{pull.repo.tip(pull.base)}..{pull.head}").split()
    return [{"commit": Commit(pull.repo, oid)} for oid in oids or [pull.head]]


@resolver("PullRequest.reviews")
def reviews(pull: Pull, request: Request, states: list[str] | None = None) -> list[Any]:
    return [each for each in pull.reviews if each.is_visible_to(request.user) and (not states or each.state in states)]


@resolver("PullRequest.reviewThreads")
def review_threads(pull: Pull, request: Request) -> list[Thread]:
    return [thread for thread in pull.threads if thread.review.is_visible_to(request.user)]


@resolver("PullRequestReviewThread.comments")
def thread_comments(thread: Thread, request: Request) -> list[Any]:
    return [comment for comment in thread.comments if comment.pull_request_review.is_visible_to(request.user)]


def _require_author_or_writer(pull: Pull, request: Request) -> None:
    if pull.author is not request.user:
        pull.repo.require_write(request.user)


def _set_draft(request: Request, pull_id: str, draft: bool) -> dict[str, Pull]:
    pull = node(None, request, pull_id, Pull)
    _require_author_or_writer(pull, request)
    pull.set_draft(draft, by=request.user)
    return {"pullRequest": pull, "clientMutationId": None}


@resolver("Mutation.markPullRequestReadyForReview")
def mark_ready(_: None, request: Request, input: dict[str, str]) -> dict[str, Any]:
    return _set_draft(request, input["pullRequestId"], False)


@resolver("Mutation.convertPullRequestToDraft")
def convert_to_draft(_: None, request: Request, input: dict[str, str]) -> dict[str, Any]:
    return _set_draft(request, input["pullRequestId"], True)


@resolver("Mutation.addComment")
def add_comment(_: None, request: Request, input: dict[str, str]) -> dict[str, Any]:
    comment = node(None, request, input["subjectId"], Issue).comment(input["body"], by=request.user)
    return {"commentEdge": {"node": comment}, "clientMutationId": None}


@resolver("Mutation.addPullRequestReviewThreadReply")
def add_reply(_: None, request: Request, input: dict[str, str]) -> dict[str, Any]:
    thread = node(None, request, input["pullRequestReviewThreadId"], Thread)
    return {"comment": thread.reply(input["body"], by=request.user), "clientMutationId": None}


@resolver("Mutation.resolveReviewThread")
def resolve_thread(_: None, request: Request, input: dict[str, str]) -> dict[str, Any]:
    thread = node(None, request, input["threadId"], Thread)
    _require_author_or_writer(thread.pull, request)
    thread.resolve(by=request.user)
    return {"thread": thread, "clientMutationId": None}
