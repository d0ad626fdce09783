import pytest

from tests.workspace.world import BRANCH, World, run

OURS = "sed -i 's/^1$/ours/' a.txt"
THEIRS = "sed -i 's/^1$/theirs/' a.txt; echo new > from-base.txt; sed -i 's/^1$/base/' c.txt"


@pytest.fixture
def world(tmp_path):
    """The branch and its base conflict in a.txt."""
    world = World(tmp_path, "seq 20 > c.txt").create()
    world.head = world.deliver(OURS).head
    world.base = world.push_as_a_person(THEIRS, "main")
    return world


def contains(world, commit):
    return commit in world.agent("git rev-list HEAD")


def test_a_clean_merge_keeps_uncommitted_work(world):
    tip = world.push_as_a_person("echo p > p.txt")
    world.agent("echo mine > mine.txt")
    assert run(world.workspace.merge(tip, "Merge theirs")) == []
    assert contains(world, tip)
    assert world.agent("cat p.txt mine.txt; git status -s; git log -1 --format=%s") == "p\nmine\nMerge theirs"


def test_a_merge_that_can_fast_forward_does(world):
    tip = world.push_as_a_person("echo p > p.txt")
    assert run(world.workspace.merge(tip, "Merge")) == []
    assert run(world.workspace.rescue("failed", world.head)) == tip
    assert not world.keeps_only_copy()


@pytest.mark.parametrize("then", [":", "git add -A", "git commit -qa --no-edit"])
def test_a_conflict_is_left_as_git_leaves_it_and_then_concluded(world, then):
    workspace = world.workspace
    assert run(workspace.merge(world.base, "Merge main")) == ["a.txt"]
    assert world.agent("git status -s") == "UU a.txt\nM  c.txt\nA  from-base.txt"
    assert run(workspace.conflict_markers(["a.txt", "b.txt", "gone"])) == ["a.txt"]
    assert not contains(world, world.base)

    world.agent("git checkout -q --theirs a.txt; echo resolved >> a.txt")
    assert run(workspace.merge(world.base, "Merge main")) == ["a.txt"]
    world.agent(then)
    assert run(workspace.conflict_markers(["a.txt"])) == []
    world.deliver()

    assert world.user(f"git log -1 --format=%P {BRANCH}") == f"{world.head} {world.base}"
    assert world.pushed("a.txt").endswith("resolved")


def test_markers_that_the_agent_committed_are_found(world):
    run(world.workspace.merge(world.base, "Merge main"))
    world.agent("git commit -qa --no-edit")
    assert run(world.workspace.conflict_markers(["a.txt"])) == ["a.txt"]
    run(world.workspace.rescue("failed", world.head))
    assert run(world.workspace.conflict_markers(["a.txt"])) == ["a.txt"]


def test_a_file_that_is_about_markers_has_none(tmp_path):
    world = World(tmp_path, "printf '<<<<<<< example\\n=======\\n>>>>>>> other\\n' > guide.md").create()
    assert run(world.workspace.conflict_markers(["guide.md"])) == []


def test_a_rescue_of_an_untouched_conflict_adds_nothing(world):
    run(world.workspace.merge(world.base, "Merge main"))
    assert run(world.workspace.rescue("failed", world.head)) == world.head
    assert world.agent("git status -s; head -1 a.txt") == "ours"


@pytest.mark.parametrize("finish", ["rescue", "commit_all"])
@pytest.mark.parametrize("starts", ["merge", "rebase", "rebase --apply", "rebase --autostash", "merge --autostash"])
def test_an_unfinished_merge_or_rebase_is_aborted_and_other_work_kept(world, starts, finish):
    stashed = "echo stashed > .gitignore" if "autostash" in starts else ":"
    world.agent(
        f"{stashed}; ! git {starts} {world.base}\n"
        "sed -i 's/^theirs$/half-resolved/' a.txt\n"
        "echo edited >> b.txt; echo late >> c.txt; echo new > new.txt; git add new.txt"
    )
    run(world.workspace.rescue("failed", world.head) if finish == "rescue" else world.workspace.commit_all("done"))
    world.push()

    assert set(world.pushed_changes()) - {".gitignore"} == {"a.txt", "b.txt", "c.txt", "new.txt"}
    assert ("autostash" in starts) == (world.pushed(".gitignore") == "stashed")
    assert world.pushed("a.txt").split() == ["ours", *map(str, range(2, 21))]
    assert world.pushed("c.txt").split() == [*map(str, range(1, 21)), "late"]
    assert world.forge_holds("half-resolved")
    assert not contains(world, world.base)
    assert world.agent("git status | tail -n +2") == "nothing to commit, working tree clean"
    assert not world.keeps_only_copy()


def test_commits_made_in_the_middle_of_a_rebase_are_kept(world):
    world.deliver(f"! git rebase {world.base}; echo both > a.txt; echo 1 > one; git add -A; git commit -qm more")
    assert world.pushed_changes() == ["a.txt", "one"]


def test_a_finished_rebase_of_pushed_commits_needs_no_force(world):
    world.deliver(f"git rebase -q -X theirs {world.base}")
    world.user(f"git merge-base --is-ancestor {world.head} {BRANCH}; git merge-base --is-ancestor main {BRANCH}")
    assert world.pushed_changes() == ["a.txt"]


def test_a_persons_commit_that_the_agent_dropped_is_merged_again(world):
    run(world.workspace.merge(world.push_as_a_person("echo p > p.txt"), "Merge"))
    world.deliver("git reset -q --hard HEAD~; echo mine > mine.txt")
    assert world.pushed_changes() == ["a.txt", "mine.txt", "p.txt"]
