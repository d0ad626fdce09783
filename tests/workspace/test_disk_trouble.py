"""Files that we may not read, and a disk that fills up. bubblewrap sets both scenes, whoever runs the tests."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.programs import program

_PRELUDE = """
import pathlib, shutil, sys
from tests.workspace.world import World, run
folder = pathlib.Path(sys.argv[1])
"""


def without_privileges(folder, script, *mounts):
    wrapper = [program("bwrap"), "--dev-bind", "/", "/", "--cap-drop", "ALL", *mounts]
    command = [*wrapper, sys.executable, "-c", _PRELUDE + script, folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def on_a_small_disk(folder, script):
    return without_privileges(folder, script, "--size", str(8 * 2**20), "--tmpfs", folder)


@pytest.mark.parametrize("closing", ["chmod 0 new", "chmod 600 new", "chmod 0 new/work.txt"])
def test_work_without_read_permission_is_pushed(tmp_path, closing):
    script = f"""
world = World(folder).create()
world.deliver("mkdir new; echo work > new/work.txt; echo more > b.txt; {closing}")
print(world.pushed_changes())
"""
    assert without_privileges(tmp_path, script) == "['b.txt', 'new/work.txt']"


def test_a_full_disk_does_not_make_the_agents_commits_count_as_unreadable(tmp_path):
    script = """
from undraft.workspace.git import GitError
world = World(folder).create()
world.agent("head -c 1000000 /dev/urandom > draft; git add -A; git commit -qm one")
world.agent("git rm -q draft; echo work > b.txt; git commit -qam two")
(folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - 1_500_000))
try:
    run(world.workspace.commit_all("Do the work"))
except GitError:
    (folder / "filler").unlink()
world.push()
print(world.user("git log --format=%s undraft/fix").split())
"""
    assert on_a_small_disk(tmp_path, script) == "['two', 'one', 'first']"


def test_a_program_that_fills_the_disk_from_its_tmp_loses_that_and_keeps_its_work(tmp_path):
    script = """
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Confinement
from undraft.workspace.process import run_shell
(folder / "tree").mkdir()
confinement = Confinement(AgentSettings(sandbox="none"), folder / "tree", folder / "scratch")
command = f"echo work > kept; cat /dev/zero > {confinement.private_folder('tmp')}/junk 2> /dev/null"
run(run_shell(command, confinement, log=folder / "log", timeout=60, scrubber=str))
print((folder / "tree/kept").read_text().strip(), shutil.disk_usage(folder).free > 4 * 2**20)
"""
    assert on_a_small_disk(tmp_path, script) == "work True"
