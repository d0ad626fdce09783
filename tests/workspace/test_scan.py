import pytest

from tests.workspace.world import BRANCH, HELD, KEY, World, run
from undraft.rules.errors import InputError

COMMIT = "git add -A; git commit -qm"
COPIED = "made-up-Copied-5518"


def reasons(pushed):
    return {file.path: file.reason for file in pushed.withheld}


@pytest.mark.parametrize(
    ("writes", "reason"),
    [
        (f"echo {HELD} > bad", "it contains a secret that Undraft holds"),
        (f"echo x={HELD} | base64 > bad", "it contains a secret that Undraft holds"),
        (f"echo {KEY} > bad", "it contains a GitHub token"),
        (f"echo {KEY} | iconv -t utf-16 > bad", "it contains a GitHub token"),
        (f"ln -s {KEY} bad", "it contains a GitHub token"),
        (f"echo 'bad -diff' > .gitattributes; echo {KEY} > bad", "it contains a GitHub token"),
        (f"(head -c 1048570 /dev/zero; echo {KEY}) > bad", "it contains a GitHub token"),
        ("head -c 10000001 /dev/zero > bad", "it is a new file of 10.0 MB, and the limit is 10 MB"),
    ],
)
def test_a_bad_file_stays_behind_and_the_rest_is_pushed(world, writes, reason):
    pushed = world.deliver(f"{writes}; echo 1 > one; {COMMIT} one; echo 2 > two")

    assert reasons(pushed) == {"bad": reason}
    assert set(world.pushed_changes()) - {".gitattributes"} == {"one", "two"}
    assert world.user(f"git log --format=%s main..{BRANCH}") == "Do the work\none"
    assert not world.forge_holds(HELD) and not world.forge_holds(KEY)
    assert world.agent("git status -s") == "?? bad"
    assert world.keeps_only_copy()


def test_a_withheld_file_is_listed_until_it_is_released(world):
    first = world.deliver(f"echo {KEY} > bad.log; git add -f bad.log; echo 1 > one")
    assert world.push() == world.deliver() == first
    assert world.keeps_only_copy()

    assert world.push(released=["bad.log"]).withheld == ()
    assert world.pushed("bad.log") == KEY
    assert not world.keeps_only_copy()


def test_a_tracked_file_keeps_its_last_good_version_until_the_agent_mends_it(world):
    world.deliver(f"echo good >> b.txt; {COMMIT} good; echo {KEY} >> b.txt")
    assert world.pushed("b.txt") == "b\ngood"
    assert world.deliver("echo mended > b.txt").withheld == ()
    assert world.pushed("b.txt") == "mended"
    assert not world.keeps_only_copy()


def test_a_secret_that_a_later_commit_removed_is_still_kept_back(world):
    pushed = world.deliver(f"git switch -qc side; echo {KEY} > x; {COMMIT} add; echo clean > x")
    assert reasons(pushed) == {"x": "in an earlier commit, it contains a GitHub token"}
    assert world.pushed("x") == "clean"
    assert not world.forge_holds(KEY)
    assert not world.keeps_only_copy()


def test_secrets_in_messages_and_names_are_masked(world):
    pushed = world.deliver(f"echo 1 > one; {COMMIT} 'Use {HELD}' --author '{KEY} <a@b>'; echo 2 > {KEY}.txt")
    assert world.user(f"git log --format='%an: %s' {BRANCH} -1") == "[redacted]: Use [redacted]"
    assert list(reasons(pushed)) == ["[redacted].txt", f"the message of {world.user(f'git rev-parse {BRANCH}')[:7]}"]
    assert not world.forge_holds(HELD) and not world.forge_holds(KEY)


def test_the_mark_of_a_failed_run_outlives_its_withheld_file(world):
    world.agent(f"echo 1 > one; {COMMIT} one; echo {KEY} > a; {COMMIT} a; echo {KEY} > b")
    run(world.workspace.rescue("failed", world.base))
    assert list(reasons(world.push())) == ["a", "b"]
    assert world.user(f"git log --format=%s main..{BRANCH}") == "failed\none"


def test_no_branch_is_made_when_everything_is_withheld(world):
    pushed = world.deliver(f"echo {KEY} > bad")
    assert (pushed.head, list(reasons(pushed))) == (world.base, ["bad"])
    assert world.tips()[0] is None
    assert world.keeps_only_copy()


def test_a_secret_is_taken_out_of_a_merge_without_undoing_the_other_side(world):
    world.deliver("echo 1 > one")
    base = world.push_as_a_person("sed -i 's/^1$/base/' a.txt", "main")
    world.agent(f"echo {KEY} >> a.txt")
    assert run(world.workspace.merge(base, "Merge main")) == []
    assert list(reasons(world.push())) == ["a.txt"]
    assert world.pushed_changes() == ["one"]
    assert not world.forge_holds(KEY)


def test_what_the_repository_already_holds_is_no_alarm(tmp_path):
    world = World(tmp_path, f"echo {KEY} | tee fixture > moved; head -c 10000001 /dev/zero | tee big > big2").create()
    pushed = world.deliver("echo more >> fixture; mv moved there; echo more >> there; echo x >> big; mv big2 big3")
    assert pushed.withheld == ()
    assert list(reasons(world.deliver(f"echo {HELD} >> fixture"))) == ["fixture"]


def test_copied_files_and_their_secrets_are_never_pushed(world):
    world.user(f"echo API_TOKEN={COPIED} > .env; mkdir -p 'c [d]/e'; echo x > 'c [d]/e/f'; echo dirty > b.txt")
    run(world.workspace.copy_in(world.repo, [".env*", "c [d]", "b.txt", "absent"]))
    assert world.workspace.copied_secrets() == [COPIED]
    assert world.agent("git status -s; cat 'c [d]/e/f' b.txt") == "x\nb"

    pushed = world.deliver(f"git add -f .env; echo 1 > one; {COMMIT} one")
    assert reasons(pushed) == {".env": "it was copied from your checkout by build.copy"}
    assert not world.keeps_only_copy()
    assert "leak" in reasons(world.deliver("cut -d= -f2 .env > leak"))
    assert world.pushed_changes() == ["one"]
    assert not world.forge_holds(COPIED)


def test_copying_a_whole_install_is_refused(world):
    world.user("mkdir many; cd many; seq 10001 | xargs touch")
    with pytest.raises(InputError, match="over 10,000 files"):
        run(world.workspace.copy_in(world.repo, ["many"]))


@pytest.mark.parametrize("pattern", ["../x", "/etc/hosts", "", "a**b"])
def test_a_pattern_that_leaves_the_checkout_or_means_nothing_is_refused(world, pattern):
    with pytest.raises(InputError, match=r"build\.copy"):
        run(world.workspace.copy_in(world.repo, [pattern]))
