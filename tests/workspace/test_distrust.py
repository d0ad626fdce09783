"""Nothing that the agent writes in the clone is obeyed."""

import pytest

from tests.workspace.world import BRANCH, KEY, World, run, sh

HOOKS = "pre-commit commit-msg post-commit pre-push post-merge post-checkout reference-transaction post-index-change"


@pytest.mark.parametrize("where", [".", "nested", "pointer"])
def test_no_program_of_the_agents_is_run(world, tmp_path, where):
    trap = tmp_path / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/sprung\ncat\n")
    trap.chmod(0o755)
    world.agent(
        f"""
        git init -q {where}; cd {where}; echo x > x; git add x; git -c user.name=a -c user.email=a@b commit -qm x
        if [ {where} = pointer ]; then
            (cd ..; git config -f .gitmodules submodule.p.path pointer; git add -A 2>/dev/null; git commit -qm p)
        fi
        mkdir -p .git/hooks .git/info; for hook in {HOOKS}; do cp {trap} .git/hooks/$hook; done
        for key in core.fsmonitor filter.t.clean filter.t.smudge filter.lfs.process diff.t.textconv merge.t.driver \\
            gpg.program core.sshCommand core.alternateRefsCommand; do git config $key {trap}; done
        git config commit.gpgSign true; git config url.{tmp_path}/elsewhere.insteadOf /
        echo '* filter=t diff=t merge=t' | tee .git/info/attributes > .gitattributes; echo y > x
        """
    )
    run(world.workspace.merge(world.push_as_a_person("echo more >> b.txt", "main"), "Merge"))
    run(world.workspace.rescue("failed", None))
    assert world.push().head == world.user(f"git rev-parse {BRANCH}")
    world.keeps_only_copy()
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "hides",
    [
        "git replace $(git rev-parse HEAD~:bad) $(git rev-parse HEAD:b.txt)",
        "git rev-parse HEAD main | xargs > .git/info/grafts",
        "git rev-parse HEAD > .git/shallow",
        "git update-ref refs/remotes/origin/main HEAD~; git branch -f main HEAD~",
    ],
)
def test_a_secret_cannot_be_hidden_from_the_scan(world, hides):
    pushed = world.deliver(
        f"echo {KEY} > bad; git add bad; git commit -qm a; git rm -q bad\n"
        f"echo 1 > one; git add one; git commit -qm b; {hides}"
    )
    assert [file.path for file in pushed.withheld] == ["bad"]
    assert not world.forge_holds(KEY)


@pytest.mark.parametrize(
    "borrows",
    [
        'echo "$other/objects" >> .git/objects/info/alternates',
        'rm -rf .git/objects; ln -s "$other/objects" .git/objects',
        'ln -s "$other/objects/pack" .git/objects/pack',
        'mkdir .git/objects/pack; ln -s "$other"/objects/pack/* .git/objects/pack',
        'rm -rf .git; ln -s "$other" .git; exit',
        'rm -rf .git; echo "gitdir: $other" > .git; exit',
    ],
)
def test_another_repository_is_neither_read_nor_written(world, tmp_path, borrows):
    private = World(tmp_path / "private", "echo private-text > private")
    commit = private.user("git gc -q; git rev-parse HEAD")
    listing = "find .git -type f | sort | xargs cksum"
    before = private.user(listing)
    world.deliver(f"echo 1 > one; other='{private.repo}/.git'; {borrows}; echo {commit} > .git/refs/heads/{BRANCH}")

    assert world.pushed_changes() == ["one"]
    assert not world.forge_holds("private-text")
    assert private.user(listing) == before


@pytest.mark.parametrize("names", ["index HEAD config info", "refs logs objects", "refs/heads/undraft objects/info"])
@pytest.mark.parametrize("plants", ['ln -s "$outside"', 'ln -s "$outside/file"', "mkfifo"])
def test_links_and_pipes_in_the_git_folder_lead_nowhere(world, tmp_path, names, plants):
    sh(tmp_path, "mkdir outside; echo mine > outside/file")
    world.agent(f"outside={tmp_path}/outside; cd .git; for name in {names}; do rm -rf $name; {plants} $name; done")
    world.deliver("echo 1 > one")
    assert world.pushed_changes() == ["one"]
    assert sh(tmp_path, "ls -A outside; cat outside/file") == "file\nmine"


def test_a_forged_object_reaches_neither_the_forge_nor_the_mirror(world):
    world.deliver(
        """
        echo honest > one; git add one; git commit -qm one
        place() { echo .git/objects/${1:0:2}/${1:2}; }
        cp -f $(place $(echo forged | git hash-object -w --stdin)) $(place $(git rev-parse HEAD:one))
        """
    )
    assert world.pushed("one") == "honest"
    sh(world.mirror.path, "git fsck --no-dangling")
