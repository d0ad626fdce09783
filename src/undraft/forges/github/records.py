"""GitHub's JSON as our records."""

from typing import Literal

from undraft.forges.github.bodies import unmark
from undraft.forges.github.people import named
from undraft.forges.github.replies import Json, is_from_fork, seconds
from undraft.rules.pulls import Post, PullRequest, Review

_CONFLICTED = {"CONFLICTING": True, "MERGEABLE": False}


def post_from_graphql(node: Json, viewer: str) -> Post:
    """Ours only by both marker and author: strangers can copy a marker, and a person may share our account."""
    author = named(node["author"])
    key, body = unmark(node["body"]) if author.login == viewer else (None, node["body"])
    at = node.get("submittedAt") or node.get("publishedAt") or node["createdAt"]
    return Post(id=node["id"], url=node["url"], author=author, body=body, at=seconds(at), key=key)


def post_from_rest(reply: Json) -> Post:
    """What GitHub answers when we have posted."""
    key, body = unmark(reply["body"])
    at = seconds(reply.get("submitted_at") or reply["created_at"])
    return Post(id=reply["node_id"], url=reply["html_url"], author=named(reply["user"]), body=body, at=at, key=key)


def review_from_graphql(post: Post, node: Json) -> Review:
    commit = node["commit"]["oid"] if node["commit"] else ""
    return Review(**dict(post), state=node["state"].lower(), commit=commit)


def pull_from_graphql(node: Json, repository_id: str) -> PullRequest:
    return PullRequest(
        number=node["number"],
        url=node["url"],
        title=node["title"],
        body=node["body"],
        author=named(node["author"]).login,
        branch=node["headRefName"],
        base=node["baseRefName"],
        head=node["headRefOid"],
        state=node["state"].lower(),
        is_draft=node["isDraft"],
        # A pull request in another repository can close an issue of this one.
        is_fork=node["isCrossRepository"] or node["repository"]["id"] != repository_id,
        is_conflicted=_CONFLICTED.get(node["mergeable"]),
    )


def pull_from_rest(reply: Json) -> PullRequest:
    head, base = reply["head"], reply["base"]
    state: Literal["open", "merged", "closed"] = "merged" if reply["merged"] else reply["state"]
    return PullRequest(
        number=reply["number"],
        url=reply["html_url"],
        title=reply["title"],
        body=reply["body"] or "",
        author=named(reply["user"]).login,
        branch=head["ref"],
        base=base["ref"],
        head=head["sha"],
        state=state,
        is_draft=reply["draft"],
        is_fork=is_from_fork(reply),
        is_conflicted=None if reply["mergeable"] is None else not reply["mergeable"],
    )
