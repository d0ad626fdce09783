"""The REST routes for accounts, repositories, issues and pull requests."""

from tests.rig.github import shapes
from tests.rig.github.issues import Comment, Event, Issue, Writing
from tests.rig.github.pulls import Pull
from tests.rig.github.routing import route
from tests.rig.github.shapes import Json
from tests.rig.github.web import ApiError, Request, Response, timestamp

REPO = "/repos/{owner}/{repo}"
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def issue_of(request: Request) -> Issue:
    if issue := request.repo.numbered.get(int(request.params["issue_number"])):
        return issue
    raise ApiError(404, "Not Found")


def pull_of(request: Request) -> Pull:
    if isinstance(pull := request.repo.numbered.get(int(request.params["pull_number"])), Pull):
        return pull
    raise ApiError(404, "Not Found")


def _in_state(request: Request, issue: Issue) -> bool:
    return request.query.get("state", "open") in ("all", "open" if issue.is_open else "closed")


@route("GET", "/user")
def get_user(request: Request) -> Response:
    if request.token.kind == "installation":
        raise ApiError(403, "Resource not accessible by integration")
    counts = dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
    unset = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
    times = dict.fromkeys(("created_at", "updated_at"), "2020-01-01T00:00:00Z")
    profile = counts | unset | times | shapes.full_user(request.user)
    return Response(200, profile, {"X-OAuth-Scopes": "repo, workflow, read:org"})


@route("GET", REPO)
def get_repository(request: Request) -> Json:
    repo, user = request.repo, request.user
    permissions = {"admin": repo.role(user) == "admin", "push": repo.can_write(user), "pull": True}
    if request.token.kind == "installation":
        # These describe a user's role, and an App has none.
        permissions = dict.fromkeys(permissions, False)
    return shapes.repository(repo) | {"permissions": permissions}


@route("GET", REPO + "/collaborators/{username}/permission")
def get_permission(request: Request) -> Json:
    if not request.repo.can_write(request.user):
        raise ApiError(403, "Must have push access to view collaborator permission.")
    login = request.params["username"]
    if login not in request.github.users:
        raise ApiError(404, f"{login} is not a user")
    user = request.github.users[login]
    role = request.repo.role(user)
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": permission, "role_name": role, "user": shapes.user(user)}


@route("DELETE", REPO + "/git/refs/{ref}")
def delete_ref(request: Request) -> Response:
    repo, branch = request.repo, request.params["ref"].removeprefix("heads/")
    repo.require_write(request.user)
    if repo.tip(branch) is None:
        raise ApiError(422, "Reference does not exist")
    if branch == repo.default_branch:
        raise ApiError(422, "Cannot delete the default branch")
    repo.delete_branch(branch, by=request.user)
    return Response(204)


@route("GET", REPO + "/issues")
def list_issues(request: Request) -> Response:
    labels = set(filter(None, request.query.get("labels", "").lower().split(",")))
    found = [
        issue
        for issue in request.repo.numbered.values()
        if _in_state(request, issue) and labels <= set(map(str.lower, issue.labels)) and not issue.moved_to
    ]
    return request.page(_sorted(request, found, default="desc"), shapes.issue)


@route("GET", REPO + "/issues/{issue_number}/events")
def list_events(request: Request) -> Response:
    def show(event: Event) -> Json:
        label = {"label": event.label | {"color": "ededed"}} if event.label else {}
        name = event.typename.removesuffix("Event").removesuffix("Title").lower()
        links = dict.fromkeys(("commit_id", "commit_url", "performed_via_github_app"))
        entry = {"id": 1, "node_id": "", "url": "", "event": name, "created_at": timestamp(event.created_at)}
        return entry | links | label | {"actor": shapes.full_user(event.actor)}

    return request.page(issue_of(request).events, show)


@route("GET", REPO + "/issues/{issue_number}/dependencies/blocked_by")
def list_blockers(request: Request) -> Response:
    visible = [each for each in issue_of(request).blocked_by if each.repo.role(request.user) != "none"]
    return request.page(visible, shapes.issue)


@route("GET", REPO + "/pulls/comments")
def list_all_review_comments(request: Request) -> Response:
    return _review_comments(request, request.repo.pulls)


@route("GET", REPO + "/pulls/{pull_number}/comments")
def list_review_comments(request: Request) -> Response:
    return _review_comments(request, [pull_of(request)])


def _review_comments(request: Request, pulls: list[Pull]) -> Response:
    found = [each for pull in pulls for thread in pull.threads for each in thread.comments if each.state != "PENDING"]
    return request.page(_sorted(request, found, default="asc"), shapes.review_comment)


def _sorted(request: Request, items: list[Writing], *, default: str) -> list[Writing]:
    time = f"{request.query.get('sort', 'created')}_at"
    descending = request.query.get("direction", default) == "desc"
    return sorted(items, key=lambda item: (getattr(item, time), item.database_id), reverse=descending)


@route("GET", REPO + "/git/ref/{ref}")
def get_ref(request: Request) -> Json:
    ref = f"refs/{request.params['ref']}"
    if ref not in request.repo.refs:
        raise ApiError(404, "Not Found")
    return {"ref": ref, "object": {"type": "commit", "sha": request.repo.refs[ref]}}


@route("GET", REPO + "/issues/{issue_number}")
def get_issue(request: Request) -> Json | Response:
    issue = issue_of(request)
    if moved := issue.moved_to:
        url = f"{request.github.api_url}/repos/{moved.repo.slug}/issues/{moved.number}"
        return Response(301, {"message": "Moved Permanently", "url": url}, {"Location": url})
    return shapes.issue(issue)


@route("GET", REPO + "/issues/{issue_number}/comments")
def list_comments(request: Request) -> Response:
    return request.page(issue_of(request).comments, shapes.comment)


@route("POST", REPO + "/issues/{issue_number}/comments")
def create_comment(request: Request) -> Response:
    return Response(201, shapes.comment(issue_of(request).comment(request.json["body"], by=request.user)))


@route("PATCH", REPO + "/issues/comments/{comment_id}")
def update_comment(request: Request) -> Json:
    comment = request.github.nodes.get(f"{Comment.typename}_{request.params['comment_id']}")
    if comment is None or comment.repo is not request.repo:
        raise ApiError(404, "Not Found")
    if comment.author is not request.user:
        request.repo.require_write(request.user)
    comment.edit(request.json["body"], by=request.user)
    return shapes.comment(comment)


@route("GET", REPO + "/pulls")
def list_pulls(request: Request) -> Response:
    head, base = request.query.get("head", ""), request.query.get("base")
    found = [
        pull
        for pull in reversed(request.repo.pulls)
        # GitHub ignores a head that lacks its owner.
        if _in_state(request, pull)
        and (":" not in head or head == f"{pull.head_owner.login}:{pull.branch}")
        and base in (None, pull.base)
    ]
    return request.page(found, shapes.listed_pull)


@route("POST", REPO + "/pulls")
def create_pull(request: Request) -> Response:
    repo, asked = request.repo, request.json
    repo.require_write(request.user)
    branch = asked["head"].removeprefix(f"{repo.owner.login}:")
    title, body, draft = asked.get("title", ""), asked.get("body", ""), asked.get("draft", False)
    return Response(
        201, shapes.pull(repo.open_pull(branch, title, body, base=asked["base"], draft=draft, by=request.user))
    )


@route("GET", REPO + "/pulls/{pull_number}")
def get_pull(request: Request) -> Json:
    return shapes.pull(pull_of(request))


@route("GET", REPO + "/pulls/{pull_number}/reviews")
def list_reviews(request: Request) -> Response:
    visible = [review for review in pull_of(request).reviews if review.is_visible_to(request.user)]
    return request.page(visible, shapes.review)


@route("POST", REPO + "/pulls/{pull_number}/reviews")
def create_review(request: Request) -> Json:
    asked = request.json
    review = pull_of(request).review(
        asked.get("body", ""),
        state=_REVIEW_STATES.get(asked.get("event"), "PENDING"),
        comments=[(comment["path"], comment["line"], comment["body"]) for comment in asked.get("comments", ())],
        commit=asked.get("commit_id"),
        by=request.user,
    )
    return shapes.review(review)


@route("PUT", REPO + "/pulls/{pull_number}/merge")
def merge_pull(request: Request) -> Json:
    request.repo.require_write(request.user)
    method, sha = request.json.get("merge_method", "merge"), request.json.get("sha")
    commit = pull_of(request).merge(method, sha=sha, by=request.user)
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}
