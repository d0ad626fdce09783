"""The local forge, and repositories that are out of the ordinary."""

import pytest

from tests.rig.programs import program
from tests.workspace.world import BRANCH, KEY, USER, World, run, sh
from undraft.rules.errors import InputError, RefusedError
from undraft.rules.secrets import Scrubber
from undraft.workspace.checkout import Checkout
from undraft.workspace.git import Remote
from undraft.workspace.workspace import BranchMovedError

ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add"
LFS = "git lfs install --local >/dev/null; git lfs track '*.bin' >/dev/null; echo picture > old.bin"


def test_the_users_checkout_is_untouched_and_their_hooks_do_not_run(world, tmp_path):
    world.user(
        "echo s >> b.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo u > untracked\n"
        "for hook in pre-receive update post-receive post-update reference-transaction; do\n"
        f"printf '#!/bin/sh\\ntouch {tmp_path}/ran\\nexit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done"
    )
    look = "git status -sb; git stash list; git rev-parse HEAD; git diff --cached"
    before = world.user(look)
    world.deliver("echo 1 > one; git tag v1; git branch extra")
    assert world.user(look) == before
    assert world.user("git for-each-ref --format='%(refname:short)'").split() == ["main", BRANCH, "stash"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "checks_out",
    [
        f"git switch -q {BRANCH}",
        f"git switch -q {BRANCH}; git config receive.denyCurrentBranch updateInstead",
        f"git worktree add -q ../other {BRANCH}",
        f"git switch -q {BRANCH}; GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi main",
    ],
)
def test_a_branch_that_is_checked_out_is_never_moved(world, checks_out):
    first = world.deliver("echo 1 > one").head
    world.user(checks_out)
    with pytest.raises(RefusedError, match=r"is checked out in .*my repo.*Switch to another branch"):
        world.deliver("echo 2 > two")
    assert world.tips()[0] == first
    assert world.keeps_only_copy()


def test_a_push_that_loses_a_race_overwrites_nothing(world):
    first = world.deliver("echo 1 > one").head
    theirs = world.push_as_a_person("echo p > p")
    world.agent("echo 2 > two")
    run(world.workspace.commit_all("two"))
    with pytest.raises(BranchMovedError):
        run(world.workspace.push(base=world.base, remote_tip=first, scrubber=Scrubber()))
    assert world.tips()[0] == theirs


def test_the_mirror_holds_what_was_pushed_without_a_fetch(world):
    head = world.deliver("echo 1 > one").head
    run(world.workspace.remove())
    assert world.mirror.last_tip(BRANCH) == head
    assert run(world.mirror.read_file(head, "one")) == b"1\n"
    assert run(world.mirror.changed_paths(world.base, head)) == ["one"]


def test_the_mirror_reports_absent_branches_and_refuses_bad_names(world):
    world.user(f"git branch {BRANCH}-2")
    assert world.tips()[0] is None
    with pytest.raises(InputError, match="not a valid branch name"):
        run(world.mirror.fetch("--upload-pack=x"))


def test_the_mirror_stays_compact_and_keeps_what_workspaces_borrow(world):
    world.user("git checkout -q --orphan fresh; git commit -qm fresh; git branch -M main")
    for number in range(42):
        world.user(f"git commit -q --allow-empty -m {number}")
        world.tips()
    assert len(list(world.mirror.path.glob("objects/pack/*.pack"))) < 10
    assert world.agent("git log --format=%s") == "first"


def test_a_shallow_clone_works(tmp_path):
    world = World(tmp_path)
    world.user('git commit -q --allow-empty -m second; git clone -q --depth 1 "file://$PWD" ../shallow')
    world.repo = world.folder / "shallow"
    world.remote = Remote(str(world.repo))
    world.create().deliver("echo 1 > one; git add one; git commit -qm one")
    assert run(world.workspace.merge(world.push_as_a_person("echo p > p", "main"), "Merge")) == []
    world.push()
    assert world.pushed_changes() == ["one"]
    assert world.agent("git log --format=%s | sort") == "Merge\none\nsecond\ntheirs"


def test_a_partial_clone_is_refused_with_a_remedy_that_works(tmp_path):
    world = World(tmp_path, "git config uploadpack.allowFilter true")
    world.user('echo 2 > b.txt; git commit -qam 2; git clone -q --filter=blob:none "file://$PWD" ../partial')
    world.repo = world.folder / "partial"
    world.remote = Remote(str(world.repo))
    with pytest.raises(InputError, match="partial clone") as raised:
        world.tips()
    world.user(str(raised.value).split("`")[1])
    assert world.create().workspace.read("b.txt") == b"2\n"


def test_a_sha256_repository_is_refused_clearly(tmp_path):
    with pytest.raises(InputError, match="SHA-256"):
        World(tmp_path, "rm -rf .git; git init -qb main --object-format=sha256").tips()


def test_lfs_files_are_checked_out_scanned_and_pushed(tmp_path):
    program("git-lfs")
    world = World(tmp_path, LFS).create()
    assert world.agent("rm old.bin; git checkout -q old.bin; git status -s; cat old.bin") == "picture"
    pushed = world.deliver(
        "echo early > new.bin; git add -A; git commit -qm early\n"
        f"head -c 10000001 /dev/zero > new.bin; echo {KEY} > bad.bin"
    )
    assert [file.path for file in pushed.withheld] == ["bad.bin"]
    assert world.pushed("new.bin").startswith("version https://git-lfs")
    assert (
        world.user(f"git switch -q {BRANCH}; wc -c < new.bin; git checkout -q HEAD~; cat new.bin") == "10000001\nearly"
    )
    assert world.user(f"grep -rl {KEY} .git/lfs || true") == ""


def test_lfs_files_are_downloaded_once(tmp_path):
    program("git-lfs")
    world = World(tmp_path, LFS).create()
    world.user("rm -rf .git/lfs")
    second = world.another("second")
    run(second.create(world.base, "main"))
    assert second.read("old.bin") == b"picture\n"


@pytest.fixture
def with_submodule(tmp_path):
    inner = World(tmp_path / "inner", "echo inner > inner")
    library = World(tmp_path / "library", f"echo v1 > version; {ADD_SUBMODULE} '{inner.repo}' deep")
    fill = "git -c protocol.file.allow=always submodule -q update --init --recursive"
    return World(tmp_path, f"{ADD_SUBMODULE} '{library.repo}' 'lib s'; {fill}").create()


def test_submodules_are_checked_out_and_follow_a_merge(with_submodule):
    world = with_submodule
    assert world.agent("git status -s; cat 'lib s/version' 'lib s/deep/inner'") == "v1\ninner"
    world.deliver("echo 1 > one")
    base = world.push_as_a_person("(cd 'lib s'; echo v2 > version; git commit -qam v2)", "main")
    run(world.workspace.merge(base, "Merge"))
    assert world.agent("git status -s; cat 'lib s/version'") == "v2"
    world.deliver()
    assert world.pushed_changes() == ["one"]
    assert not world.keeps_only_copy()


def test_a_submodule_that_the_agent_moved_to_a_published_commit_is_pushed(with_submodule):
    world = with_submodule
    newer = world.user("cd 'lib s'; echo v2 > version; git commit -qam v2; git rev-parse HEAD")
    world.deliver(f"cd 'lib s'; git fetch -q '{world.repo}/lib s' {newer}; git checkout -q {newer}")
    assert world.user(f"git rev-parse '{BRANCH}:lib s'") == newer
    assert not world.keeps_only_copy()


@pytest.mark.parametrize("edits", ["echo x > version", "echo x > deep/new", "echo x > version; git commit -qam x"])
def test_changes_inside_a_submodule_keep_the_workspace(with_submodule, edits):
    with_submodule.deliver(f"echo 1 > one; cd 'lib s'; {edits}")
    assert with_submodule.pushed_changes() == ["one"]
    assert with_submodule.keeps_only_copy()


def test_the_users_own_git_settings_reach_only_their_checkout(tmp_path, monkeypatch):
    settings = tmp_path / "gitconfig"
    settings.write_text("[commit]\ngpgSign = true\n[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    for name in USER:
        monkeypatch.delenv(name, raising=False)
    world = World(tmp_path, "mkdir sub; git remote add origin git@forge.test:acme/shop.git").create()
    world.deliver("echo 1 > one")
    assert world.workspace.read("b.txt") == b"b\n"

    checkout = run(Checkout.find(world.repo / "sub"))
    assert (checkout.root, run(checkout.branch()), run(checkout.head())) == (world.repo, "main", world.base)
    assert run(checkout.origin_url()) == "git@forge.test:acme/shop.git"
    assert (run(checkout.identity()), run(checkout.is_dirty())) == (None, False)
    sh(world.repo, "git config user.name 'A B'; git config user.email a@example.com; touch new")
    assert (run(checkout.identity()).name, run(checkout.is_dirty())) == ("A B", True)
    assert run(Checkout.find(tmp_path)) is None
