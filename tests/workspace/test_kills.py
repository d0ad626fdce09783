"""Each operation is killed part of the way through, then repeated."""

import itertools
import os
import random
import signal
import sys
import traceback

import pytest

from tests.workspace.world import BRANCH, KEY, World, run

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
STEPS = {"subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link"}


def is_killed(operation, at: int, only: str = "") -> bool:
    """Run the operation in a child that kills itself just before its `at`-th process or change to a file."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    steps = itertools.count()

    def watch(event, details):
        if event in STEPS and only in str(details) and next(steps) == at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    try:
        operation()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def creating(world):
    yield world.create
    assert world.agent("git status -sb; cat b.txt") == f"## {BRANCH}\nb"


def delivering(world):
    world.create().agent(
        f"git switch -qc side; echo {KEY} > bad; echo 1 > one; git add -A; git commit -qm one; echo 2 > two"
    )
    yield world.deliver
    assert world.user(f"git log --format=%s main..{BRANCH}") == "Do the work\none"
    assert world.pushed_changes() == ["one", "two"]
    assert not world.forge_holds(KEY)
    assert world.workspace.read("bad") and world.keeps_only_copy()


def merging(world):
    world.create().agent("echo ours > b.txt")
    base = world.push_as_a_person("echo theirs > b.txt; echo p > p", "main")
    yield lambda: run(world.workspace.merge(base, "Merge"))
    assert world.agent("git status -s; git log --format=%s") == "UU b.txt\nA  p\nKeep uncommitted work\nfirst"
    world.deliver("echo both > b.txt")
    assert world.pushed_changes() == ["b.txt"]
    assert not world.keeps_only_copy()


def rescuing(world):
    world.create().agent("echo ours > b.txt; git commit -qam ours")
    base = world.push_as_a_person("echo theirs > b.txt; echo p > p", "main")
    world.agent(f"! git rebase {base}; echo 1 > one")
    yield lambda: run(world.workspace.rescue("failed", world.base))
    world.push()
    assert (world.pushed_changes(), world.pushed("b.txt")) == (["b.txt", "one"], "ours")
    assert world.user(f"git log --format=%s {BRANCH}").split("\n").count("failed") == 1
    assert not world.keeps_only_copy()


def removing(world):
    world.create()
    yield lambda: run(world.workspace.remove())
    assert not world.workspace.root.exists()


def survives(story, folder, at: int) -> bool:
    """Returns whether the kill came before the operation's end."""
    world = World(folder)
    steps = story(world)
    operation = next(steps)
    was_killed = is_killed(operation, at)
    if story in (creating, removing) and world.workspace.exists:
        assert world.agent("git status -sb") == f"## {BRANCH}"
    operation()
    next(steps, None)
    return was_killed


@pytest.mark.parametrize(
    ("story", "length"), [(creating, 100), (delivering, 150), (merging, 80), (rescuing, 60), (removing, 30)]
)
def test_an_operation_that_was_killed_can_be_repeated(tmp_path, story, length):
    for at in random.Random(story.__name__).sample(range(length), 3):
        assert survives(story, tmp_path / str(at), at)


def test_edits_made_after_a_killed_checkout_are_set_aside(tmp_path):
    world = World(tmp_path).create()
    base = world.push_as_a_person("echo theirs > b.txt", "main")
    assert is_killed(lambda: run(world.workspace.merge(base, "Merge")), 0, only="'-u'")
    world.agent("echo later > a.txt")
    assert run(world.workspace.head()) == base
    assert (world.workspace.root / "set-aside/a.txt").read_text() == "later\n"
    assert world.keeps_only_copy()
