import pytest

from tests.workspace.world import BRANCH, World, run, sh
from undraft.rules.errors import InputError

COMMIT = "echo one > one.txt; git add -A; git commit -qm one"


def test_a_new_workspace_is_a_clean_clone_on_the_branch_that_borrows_its_objects(world):
    assert world.workspace.exists
    assert world.agent("git status --porcelain -b") == f"## {BRANCH}"
    assert world.agent("git rev-parse HEAD main origin/main").split() == [world.base] * 3
    assert world.agent("git count-objects -v | grep -E '^(count|in-pack)'") == "count: 0\nin-pack: 0"
    assert not world.keeps_only_copy()


@pytest.mark.parametrize(
    "leaves",
    [
        "echo one > one.txt",
        COMMIT,
        f"git switch -qc other; {COMMIT}",
        f"git branch -m renamed; {COMMIT}",
        f"git branch -m undraft/tmp; git branch -m undraft; {COMMIT}",
        f"git switch -q --detach; {COMMIT}",
        f"{COMMIT}; git switch -q main",
        f"{COMMIT}; git switch -q --detach HEAD~",
        f"{COMMIT}; git gc -q --prune=now",
        f"{COMMIT}; touch .git/index.lock .git/HEAD.lock .git/refs/heads/{BRANCH}.lock",
        f"{COMMIT}; rm -rf .git",
        f"{COMMIT}; rm -rf .git/objects",
        f"{COMMIT}; echo junk > .git/index; echo junk > .git/HEAD",
        f"rm -rf .git; git init -q; git config user.name a; git config user.email a@b; {COMMIT}",
        "git checkout -q --orphan fresh; echo one > one.txt",
        "echo one > one.txt; echo one.txt >> .git/info/exclude",
    ],
)
def test_the_work_is_pushed_whatever_state_the_agent_leaves(world, leaves):
    pushed = world.deliver(f"{leaves}; echo two > two.txt")

    assert world.pushed_changes() == ["one.txt", "two.txt"]
    assert world.user(f"git rev-parse {BRANCH}") == pushed.head == world.agent("git rev-parse HEAD")
    assert world.agent("git status --porcelain -b") == f"## {BRANCH}"
    assert not world.keeps_only_copy()
    world.agent("git commit -q --allow-empty -m 'git still works'")


def test_every_kind_of_change_is_committed(tmp_path):
    world = World(tmp_path, "mkdir d e; echo x > d/x; echo y > e/y; echo f > f; echo p > p; echo q > q").create()
    world.deliver(
        "rm -r d f p q; ln -s e d; mkdir f; echo z > f/z; chmod +x b.txt; mkfifo p; git init -q q; echo r > q/r\n"
        "git update-index --assume-unchanged a.txt; echo more >> a.txt; echo kept > kept.log; git add -f kept.log\n"
        "echo no > no.log; mkdir __pycache__; echo no > __pycache__/x; echo odd > ':(top)*'; echo odd > $'\\xff'"
    )
    expected = [":(top)*", "a.txt", "b.txt", "d", "d/x", "f", "f/z", "kept.log", "p", "q", "q/r", "\ufffd"]
    assert world.pushed_changes() == expected


def test_a_file_that_the_agent_stopped_tracking_leaves_the_commit_but_not_the_disk(world):
    world.deliver("git rm -q --cached a.txt b.txt; echo b.txt >> .gitignore")
    assert world.pushed_changes() == [".gitignore", "b.txt"]
    assert world.workspace.read("b.txt") == b"b\n"
    assert not world.keeps_only_copy()


def test_a_sparse_checkout_deletes_nothing(tmp_path):
    world = World(tmp_path, "mkdir d e; echo 1 | tee d/x > e/x").create()
    for number in (2, 3):
        world.deliver(f"git sparse-checkout set d; echo {number} > d/x")
        assert world.pushed_changes() == ["d/x"]


@pytest.mark.parametrize("then", [":", "git add -A 2>/dev/null; git commit -qm nested"])
def test_a_nested_repository_is_pushed_as_its_files(world, then):
    world.deliver(
        "git init -q lib; cd lib; echo x > x; echo junk > junk; echo junk > .gitignore; git add -A\n"
        f"git -c user.name=a -c user.email=a@b commit -qm x; git init -q deep; echo y > deep/y; cd ..; {then}"
    )
    assert world.pushed_changes() == ["lib/.gitignore", "lib/deep/y", "lib/x"]
    assert not world.keeps_only_copy()


@pytest.mark.parametrize(
    "rewrite", ["git rm -q one.txt; git commit -q --amend --allow-empty -m x", "git reset -q --hard main"]
)
def test_rewriting_pushed_history_needs_no_force(world, rewrite):
    first = world.deliver(COMMIT).head
    world.deliver(f"{rewrite}; echo two > two.txt")
    world.user(f"git merge-base --is-ancestor {first} {BRANCH}")
    assert world.pushed_changes() == ["two.txt"]


@pytest.mark.parametrize(
    "hides", ["echo x > x", "echo x >> b.txt; git stash -q", f"git switch -qc side; {COMMIT}; git switch -q -", COMMIT]
)
def test_work_that_the_forge_lacks_keeps_the_workspace(world, hides):
    world.deliver("echo two > two.txt")
    world.agent(hides)
    assert world.keeps_only_copy()


def test_commits_carry_the_users_name_or_else_undrafts(world):
    world.deliver(f"{COMMIT}; echo two > two.txt")
    assert world.user(f"git log --format='%an %s' main..{BRANCH}") == 'A "Test" Author Do the work\nA "Test" Author one'
    nameless = world.another("nameless", identity=None)
    run(nameless.create(world.base, "main"))
    assert sh(nameless.tree, f"{COMMIT}; git log -1 --format=%an") == "Undraft"


def test_a_rescue_marks_unpushed_work_once(world):
    world.agent(COMMIT)
    head = run(world.workspace.rescue("undraft: failed run", world.base))
    assert run(world.workspace.rescue("undraft: failed run", world.base)) == head
    assert world.agent("git log --format=%s") == "undraft: failed run\none\nfirst"


def test_a_rescue_adds_nothing_when_the_forge_has_everything(world):
    assert run(world.workspace.rescue("failed", world.base)) == world.base
    head = world.deliver(COMMIT).head
    assert run(world.workspace.rescue("failed", world.base)) == head


def test_work_that_was_undone_is_nothing_to_keep(world):
    world.agent(f"{COMMIT}; git revert --no-edit HEAD")
    before = run(world.workspace.head())
    assert run(world.workspace.rescue("failed", world.base)) == before
    assert run(world.workspace.changed_paths(world.base)) == []
    assert not world.keeps_only_copy()


def test_files_are_written_and_deleted_without_following_links(world):
    outside = world.folder / "outside"
    outside.mkdir()
    (outside / "x").write_text("theirs")
    world.agent(f"ln -s '{outside}' docs; ln -s '{outside}' old; ln -s '{outside}/x' link; ln -s b.txt near")
    assert [world.workspace.read(path) for path in ("docs/x", "link", "../../outside/x", "no", ".")] == [None] * 5
    assert world.workspace.read("near") == b"b\n"

    contents = {"docs/x": b"1", "link": b"2", "old/x": None, "a.txt": None, "story.log": b"3"}
    head = run(world.workspace.commit_files(contents, "Mark the story"))

    assert run(world.workspace.commit_files(contents, "Mark the story")) == head
    assert (outside / "x").read_text() == "theirs"
    assert world.agent("git show HEAD:docs/x HEAD:link HEAD:story.log; git ls-files a.txt; git status -s") == "123"


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", "a/.GIT/x", ""])
def test_a_path_outside_the_repository_is_not_written(world, path):
    with pytest.raises(InputError, match="not a path inside"):
        run(world.workspace.commit_files({path: b"x"}, "x"))


def test_removing_leaves_nothing_and_follows_no_link(world):
    world.agent(f"ln -s '{world.repo}' link; mkdir -p cache/x; chmod -R a-w cache")
    for _ in range(2):
        run(world.workspace.remove())
    assert not world.workspace.root.exists()
    assert world.user("git status --porcelain; cat b.txt") == "b"


@pytest.mark.parametrize("then", [":", "git add -A; git commit -qm all"])
def test_a_virtualenv_that_the_agent_makes_is_not_pushed(world, then):
    world.deliver(f"for each in .venv venv api/.venv src/venv; do mkdir -p $each; echo 1 > $each/a.py; done; {then}")
    assert world.pushed_changes() == ["src/venv/a.py"]
