"""Our objects as the REST API shows them."""

from typing import Any

from tests.rig.github.accounts import User
from tests.rig.github.issues import Comment, Issue
from tests.rig.github.pulls import Pull
from tests.rig.github.repo import Repo
from tests.rig.github.reviews import Review, ReviewComment
from tests.rig.github.web import timestamp

Json = dict[str, Any]


def user(account: User | None) -> Json | None:
    return account and {"login": account.login, "id": account.database_id, "type": account.typename}


def full_user(account: User) -> Json:
    """For a place where the description offers a choice of shapes, so that nothing is filled in."""
    links = ("followers", "following", "gists", "starred", "subscriptions", "organizations", "repos", "events")
    texts = ("node_id", "url", "avatar_url", "html_url", "received_events_url", *(f"{link}_url" for link in links))
    return dict.fromkeys(texts, "") | {"gravatar_id": None, "site_admin": False} | user(account)


def repository(repo: Repo) -> Json:
    return {
        "id": repo.database_id,
        "node_id": repo.id,
        "name": repo.name,
        "full_name": repo.slug,
        "owner": user(repo.owner),
        "private": repo.is_private,
        "html_url": repo.url,
        "clone_url": repo.git_url,
        "default_branch": repo.default_branch,
        "archived": repo.is_archived,
        "has_issues": repo.has_issues,
    }


def comment(item: Comment | ReviewComment) -> Json:
    return _writing(item) | {"created_at": timestamp(item.created_at), "updated_at": timestamp(item.updated_at)}


def review(item: Review) -> Json:
    submitted = {"submitted_at": timestamp(item.submitted_at)} if item.submitted_at else {}
    return _writing(item) | {"state": item.state, "commit_id": item.commit} | submitted


def review_comment(item: ReviewComment) -> Json:
    pull = item.thread.pull
    return comment(item) | {
        "pull_request_review_id": item.pull_request_review.database_id,
        "pull_request_url": f"{item.github.api_url}/repos/{pull.repo.slug}/pulls/{pull.number}",
        "path": item.thread.path,
    }


def issue(item: Issue) -> Json:
    blockers = {"blocked_by": sum(each.is_open for each in item.blocked_by), "total_blocked_by": len(item.blocked_by)}
    is_pull = isinstance(item, Pull)
    more = {"pull_request": {"html_url": item.url}} if is_pull else {"issue_dependencies_summary": blockers}
    return _numbered(item) | {"comments": len(item.comments)} | more


def listed_pull(item: Pull) -> Json:
    base = repository(item.repo)
    fork = {"id": item.database_id, "full_name": f"{item.head_owner.login}/{item.repo.name}", "fork": True}
    return _numbered(item) | {
        "draft": item.is_draft,
        "merged_at": timestamp(item.updated_at) if item.state == "MERGED" else None,
        "head": {"ref": item.branch, "sha": item.head, "repo": base | fork if item.is_fork else base},
        "base": {"ref": item.base, "sha": item.repo.tip(item.base) or "", "repo": base},
    }


def pull(item: Pull) -> Json:
    mergeable = item.ask_mergeable()
    return listed_pull(item) | {
        "merged": item.state == "MERGED",
        "mergeable": mergeable,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[mergeable],
    }


def _writing(item: Comment | Review | Issue) -> Json:
    return {
        "id": item.database_id,
        "node_id": item.id,
        "html_url": item.url,
        "user": user(item.author),
        "body": item.body,
    }


def _numbered(item: Issue) -> Json:
    return _writing(item) | {
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": "open" if item.is_open else "closed",
        "labels": [{"name": name} for name in item.labels],
        "created_at": timestamp(item.created_at),
        "updated_at": timestamp(item.updated_at),
    }
