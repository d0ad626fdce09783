"""Against the test GitHub's real git server."""

import hashlib
import json

import pytest

from tests.rig.github import GitHub, Response
from tests.rig.programs import program
from tests.workspace.world import BRANCH, World, sh
from undraft.rules.errors import NotFoundError, OutageError, RefusedError
from undraft.workspace.git import Remote

PUSH = "POST .*git-receive-pack"


@pytest.fixture
def github():
    with GitHub(checked=False) as github:
        yield github


@pytest.fixture
def repo(github):
    return github.create_repo("acme/shop", {"app.py": "1\n"})


@pytest.fixture
def world(tmp_path, github, repo):
    world = World(tmp_path)
    world.remote = Remote.with_token(repo.git_url, github.token.value)
    return world


def test_a_push_reaches_one_branch_and_the_token_is_written_nowhere(world, github, repo):
    head = world.create().deliver("echo 1 > one").head
    assert (repo.tip(BRANCH), sorted(repo.branches)) == (head, ["main", BRANCH])
    header = world.remote.env["GIT_CONFIG_VALUE_0"].split()[-1]
    assert sh(world.folder, f"grep -rlF -e {github.token.value} -e {header} . || true") == ""


@pytest.mark.parametrize("fault", ["502", "reset", "lost_reply", "late_502", "cut_off"])
def test_one_hiccup_does_not_stop_a_push(world, github, repo, fault):
    world.create()
    github.fail(fault, PUSH)

    assert world.deliver("echo 1 > one").head == repo.tip(BRANCH)


@pytest.mark.parametrize("fault", ["502", "reset"])
def test_a_failed_push_is_an_outage_and_can_be_repeated(world, github, repo, fault):
    world.create()
    outage = github.fail(fault, PUSH, times=9)
    with pytest.raises(OutageError) as raised:
        world.deliver("echo 1 > one")
    assert raised.value.cause == "forge.test"
    outage.times = 0
    assert world.push().head == repo.tip(BRANCH)
    assert not world.keeps_only_copy()


@pytest.mark.parametrize("fault", ["502", "reset", "cut_off"])
@pytest.mark.parametrize("request_", ["info/refs", "POST .*git-upload-pack"])
def test_a_failed_fetch_is_an_outage(world, github, repo, fault, request_):
    outage = github.fail(fault, request_, times=9)
    with pytest.raises(OutageError):
        world.tips()
    outage.times = 0
    assert world.tips() == (None, repo.tip("main"))


def test_a_refused_push_names_the_cause_and_keeps_the_work(world, repo):
    repo.refuse_pushes("Commits must be signed")
    with pytest.raises(RefusedError, match="Commits must be signed"):
        world.create().deliver("echo 1 > one")
    assert world.keeps_only_copy()


def test_a_token_that_cannot_write_is_refused(world, github, repo):
    world.remote = Remote.with_token(repo.git_url, github.create_token(github.user("reader")).value)
    with pytest.raises(RefusedError, match="denied to reader"):
        world.create().deliver("echo 1 > one")


def test_an_absent_repository_is_named_as_such(world, github):
    world.remote = Remote.with_token(f"{github.url}/acme/absent.git", github.token.value)
    with pytest.raises(NotFoundError):
        world.tips()


def test_a_rejected_token_is_fetched_afresh_once(world, github, repo):
    world.create()
    github.token.revoked = True
    with pytest.raises(RefusedError, match="rejected the token"):
        world.tips()
    world.next_remotes = [world.remote]
    world.remote = Remote.with_token(repo.git_url, github.create_token(github.me).value)
    assert world.tips()[1] == world.base


@pytest.mark.parametrize("url", ["../lib.git", "git@127.0.0.1:acme/lib.git", "ssh://git@127.0.0.1:22/acme/lib"])
def test_a_submodule_is_fetched_with_the_token_from_where_the_base_says(world, github, repo, url):
    library = github.create_repo("acme/lib", {"version": "v1"})
    library.is_private = True
    world.user(
        f"git config -f .gitmodules submodule.lib.path lib; git config -f .gitmodules submodule.lib.url {url}\n"
        "git config -f .gitmodules submodule.no.path no; git config -f .gitmodules submodule.no.url ../absent.git\n"
        "git add -A\n"
        f"for path in lib no; do git update-index --add --cacheinfo 160000,{library.tip('main')},$path; done\n"
        f"git commit -qm lib; git push -qf '{repo.path}' main\n"
        "git config -f .gitmodules submodule.lib.url ../chosen-by-the-agent.git\n"
        "git add .gitmodules; git commit -qm x\n"
        f"git push -q '{repo.path}' main:{BRANCH}"
    )
    world.create()
    assert world.agent("git status -s; cat lib/version; ls -A no") == "v1"
    assert not any("chosen" in request.label for request in github.requests)
    assert not world.keeps_only_copy()


def test_lfs_files_go_to_the_forge_whatever_the_tree_says(world, github, repo):
    program("git-lfs")
    name = hashlib.sha256(b"picture\n").hexdigest()
    batch = {"objects": [{"oid": name, "size": 8, "actions": {"upload": {"href": f"{github.url}/storage"}}}]}
    reply = Response(200, json.dumps(batch).encode(), {"Content-Type": "application/vnd.git-lfs+json"})
    github.fail(reply, "POST /acme/shop.git/info/lfs/objects/batch")
    github.fail(Response(200, b""), "PUT /storage")
    world.create().deliver(
        "echo '*.bin filter=lfs' > .gitattributes; echo picture > a.bin\n"
        f"git config -f .lfsconfig lfs.url {github.url}/other"
    )
    assert [request.body for request in github.requests if request.path == "/storage"] == [b"picture\n"]
    assert name in repo.read(BRANCH, "a.bin")
    assert not any("/other" in request.label for request in github.requests)
