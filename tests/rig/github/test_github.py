"""The test GitHub is only worth having while it is as strict as the real one."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import httpx2
import pytest

from tests.rig.github import GitHub, Repo, Response, route
from tests.rig.github.gitserver import run_git
from tests.rig.programs import program

SHOP = "/repos/acme/shop"


@pytest.fixture
def http(github: GitHub) -> Iterator[httpx2.Client]:
    headers = {"Authorization": f"Bearer {github.token.value}"}
    with httpx2.Client(base_url=github.api_url, headers=headers, trust_env=False, verify=False) as client:
        yield client


def query(github: GitHub, http: httpx2.Client, text: str) -> dict:
    return http.post(github.graphql_url, json={"query": text}).json()


def test_a_push_over_http_moves_the_pull_request_and_tells_listeners(github: GitHub, repo: Repo, tmp_path: Path):
    repo.commit("topic", {"a.txt": "a"})
    pull, heard = repo.open_pull("topic"), []
    github.on("synchronize", lambda pull, user: heard.append(pull.head))
    github.before_write.append(lambda request: heard.append(request.label))
    checkout = repo.clone(tmp_path / "shop")
    run_git(checkout, "switch", "topic")
    run_git(checkout, "commit", "--allow-empty", "-m", "More")
    run_git(checkout, "push", **repo.git_env())
    head = run_git(checkout, "rev-parse", "HEAD").decode().strip()
    assert heard == ["POST /acme/shop.git/git-receive-pack", head]
    assert f"{head}\trefs/pull/{pull.number}/head" in run_git(checkout, "ls-remote", **repo.git_env()).decode()


def test_git_refuses_a_push_with_no_token_or_no_write_access(github: GitHub, repo: Repo, tmp_path: Path):
    checkout = repo.clone(tmp_path / "shop")
    for env in ({}, repo.git_env(github.create_token(github.user("stranger")))):
        with pytest.raises(subprocess.CalledProcessError):
            run_git(checkout, "push", "origin", "HEAD:refs/heads/new", GIT_TERMINAL_PROMPT="0", **env)
    assert repo.branches == ["main"]


def test_it_refuses_what_github_refuses(repo: Repo, http: httpx2.Client):
    repo.commit("topic", {"a.txt": "a\n"})
    repo.git("branch", "same", "main")
    repo.notice_pushes(repo.github.me)
    new = {"title": "T", "head": "topic", "base": "main"}
    assert http.post(f"{SHOP}/pulls", json=new).status_code == 201
    outside = {"event": "COMMENT", "comments": [{"path": "a.txt", "line": 2, "body": "b"}]}
    for path, body, reason in [
        ("pulls", new, "already exists"),
        ("pulls", new | {"head": "same"}, "No commits between"),
        ("pulls/1/reviews", {"event": "APPROVE"}, "your own pull request"),
        ("pulls/1/reviews", outside, "Line could not be resolved"),
        ("issues/1/comments", {"body": "x" * 65_537}, "too long"),
    ]:
        reply = http.post(f"{SHOP}/{path}", json=body)
        assert (reply.status_code, reason in reply.text) == (422, True)


def test_mergeability_is_unknown_at_first_and_then_comes_from_git(repo: Repo, http: httpx2.Client):
    repo.commit("topic", {"app.py": "ours"})
    repo.open_pull("topic")
    assert [http.get(f"{SHOP}/pulls/1").json()["mergeable"] for _ in range(2)] == [None, True]
    repo.commit("main", {"app.py": "theirs"})
    assert [http.get(f"{SHOP}/pulls/1").json()["mergeable"] for _ in range(2)] == [None, False]
    assert http.put(f"{SHOP}/pulls/1/merge", json={}).status_code == 405


def test_lists_come_in_pages_and_an_unchanged_one_costs_nothing(github: GitHub, repo: Repo, http: httpx2.Client):
    for number in range(31):
        repo.open_issue(f"Issue {number}", labels=["bug"])
    first = http.get(f"{SHOP}/issues")
    assert (len(first.json()), len(http.get(first.links["next"]["url"]).json())) == (30, 1)
    assert http.get(f"{SHOP}/issues", headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
    assert github.spent == {"core": 2}


def test_the_quota_runs_out_with_a_403_for_rest_and_a_200_for_graphql(github: GitHub, http: httpx2.Client):
    github.quota = 1
    assert [http.get("/user").status_code for _ in range(2)] == [200, 403]
    assert query(github, http, "{viewer{login}}") == {"data": {"viewer": {"login": "maintainer"}}}
    assert query(github, http, "{viewer{login}}")["errors"][0]["type"] == "RATE_LIMITED"


@pytest.mark.parametrize(
    ("kind", "carried_out"), [("reset", False), ("502", False), ("lost_reply", True), ("cut_off", True)]
)
def test_a_fault_strikes_once(github: GitHub, repo: Repo, http: httpx2.Client, kind: str, carried_out: bool):
    issue = repo.open_issue("T")
    github.fail(kind, "POST .*/comments")
    with pytest.raises(httpx2.HTTPError):
        http.post(f"{SHOP}/issues/1/comments", json={"body": "one"}).raise_for_status()
    http.post(f"{SHOP}/issues/1/comments", json={"body": "two"}).raise_for_status()
    assert [comment.body for comment in issue.comments] == ["one"] * carried_out + ["two"]


@route("GET", "/meta")
def wrong_meta(request) -> Response:
    return Response(200, {"verifiable_password_authentication": "yes"})


@pytest.mark.parametrize(
    ("path", "body", "objection"),
    [
        ("/api/v3/repos/acme/shop/issues?lables=x", None, "unknown parameter lables"),
        ("/api/v3/repos/acme/shop/pulls", {"head": "a", "base": "b", "isDraft": True}, "undeclared field isDraft"),
        ("/api/v3/repos/acme/shop/pulls", {"head": "a"}, "'base' is a required property"),
        ("/api/v3/meta", None, "'yes' is not of type 'boolean'"),
        ("/api/v3/nothing", None, "not implemented"),
        ("/api/graphql", {"query": "{viewer{logn}}"}, "Cannot query field 'logn'"),
        ("/api/graphql", {"query": '{repository(owner:"acme",name:"shop"){pullRequests{nodes{id}}}}'}, "`first`"),
    ],
)
def test_a_breach_of_the_schemas_fails_the_test(path: str, body: dict | None, objection: str):
    with pytest.raises(AssertionError, match=objection), GitHub() as strict:
        strict.create_repo()
        headers = {"Authorization": f"Bearer {strict.token.value}"}
        httpx2.request("POST" if body else "GET", strict.url + path, json=body, headers=headers, trust_env=False)


def test_a_thread_moves_with_its_line_and_is_outdated_once_the_line_changes(repo: Repo):
    repo.commit("topic", {"a.txt": "a\nb\n"})
    pull = repo.open_pull("topic")
    pull.review(comments=[("a.txt", 1, "One"), ("a.txt", 2, "Two")])
    repo.commit("topic", {"a.txt": "new\na\nB\n"})
    assert [thread.line for thread in pull.threads] == [2, None]


def test_the_real_gh_can_read_and_steer_a_pull_request(github: GitHub, repo: Repo):
    def gh(*args: str) -> str:
        command = [program("gh"), *args, "--repo", repo.slug]
        return subprocess.run(command, env=github.gh_env(), cwd=github.root, check=True, stdout=subprocess.PIPE).stdout

    head = repo.commit("topic", {"a.txt": "a"})
    pull = repo.open_pull("topic", draft=True)
    gh("pr", "ready", "1")
    gh("pr", "comment", "1", "--body", "Hello")
    assert json.loads(gh("pr", "view", "1", "--json", "isDraft,headRefOid")) == {"isDraft": False, "headRefOid": head}
    assert pull.comments[0].body == "Hello"
