import asyncio
import subprocess
import sys

import pytest

from tests.agents.caller import DONE_LINE, Sleep, wait_until, write
from undraft.workspace.process import end_orphans

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
_UNDRAFT = """
import asyncio, sys
from pathlib import Path
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Confinement
from undraft.workspace.process import run_shell
command, sandbox, tree, scratch = sys.argv[1:]
confinement = Confinement(AgentSettings(sandbox=sandbox), Path(tree), Path(scratch))
asyncio.run(run_shell(command, confinement, log=Path(tree, "log"), timeout=60, scrubber=str))
"""


@pytest.fixture(params=["auto", "none"])
def sandbox(request):
    return request.param


def test_a_daemon_ends_with_the_command_that_started_it(caller, sandbox):
    sleep = Sleep()
    command = f"(setsid sh -c 'touch started; exec {sleep}' &); until test -e started; do sleep 0.01; done; exit 4"
    assert caller.shell(command, sandbox=sandbox)[0] == 4
    assert not sleep.running


def test_a_timeout_ends_those_that_hide_or_ignore_the_signal(caller, sandbox):
    sleep = Sleep()
    command = f"trap '' TERM; (setsid {sleep} &); env -i setsid {sleep} & echo started; {sleep}"
    code, output = caller.shell(command, timeout=1, sandbox=sandbox)
    # The shell may live just long enough to say that its child was killed.
    assert code is None and output.startswith("started\n")
    assert not sleep.running


def test_a_program_is_asked_before_it_is_forced(caller, sandbox):
    script = f"trap ': > saved; exit' TERM; {Sleep()} & {DONE_LINE}; wait"
    caller.command(script, sandbox=sandbox, options={"grace": 0.05})
    assert (caller.tree / "saved").exists()


def test_orphans_of_a_killed_undraft_are_ended_and_bystanders_are_not(caller, sandbox):
    caller.confinement(sandbox=sandbox)
    sleep = Sleep()
    command = f"(setsid {sleep} &); {sleep}"
    with subprocess.Popen(str(sleep).split(), cwd=caller.tree) as bystander:
        try:
            with subprocess.Popen(
                [sys.executable, "-c", _UNDRAFT, command, sandbox, caller.tree, caller.scratch]
            ) as own:
                wait_until(lambda: sleep.running == 3)
                own.kill()
            write(caller.scratch / f"forged/.private/{bystander.pid}.running", str(bystander.pid))

            asyncio.run(end_orphans(caller.scratch.parent))

            assert sleep.running == 1
            assert bystander.poll() is None
        finally:
            bystander.kill()
