"""Time and peak memory of whole commands, on a usual input and on ten and a hundred times as much."""

import os
import random
import subprocess
import time
from contextlib import redirect_stdout
from io import StringIO

from bench.overhead import AGENT
from tests.rig.world import UNDRAFT
from tests.rig.worlds import new_world
from undraft.rules import events as e
from undraft.store.journal import Journal

SCALES = (1, 10, 100)


def measure(world, *args):
    began, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([UNDRAFT, *args], cwd=world.checkout, env=world.env, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, args
    return f"{time.perf_counter() - began:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def run_with(world, work):
    script = f'[ "$UNDRAFT_ROLE" = implement ] && {{ {work}; }}\n{AGENT}'
    world.configure(agent={"command": ["/bin/sh", "-c", script]})
    return measure(world, "run", "-m", f"Ticket {random.random()}")


def diff(world, scale):
    files = 4 * scale
    work = f"for n in $(seq {files}); do seq -f 'value_%g = 1' 50 > part$n.py; done"
    return f"{files * 50:,} lines", run_with(world, work)


def agent_output(world, scale):
    return f"{scale} MB", run_with(
        world, f"yes 'a line of what the agent did, and what came of it' | head -c {scale}M; echo"
    )


def journal(world, scale):
    run_with(world, "true")
    opened = Journal(world.store, world.store.runs()[0].id)
    verdict = opened.run.head.verdict
    opened.append(*(e.CiRead(verdict=verdict) for _ in range(100 * scale)))
    return f"{100 * scale:,} events", measure(world, "show", opened.run.id)


if __name__ == "__main__":
    with new_world("local") as world:
        with redirect_stdout(StringIO()):
            world.run()
        for growing in (diff, agent_output, journal):
            sizes = (growing(world, scale) for scale in SCALES)
            print(f"{growing.__name__}: " + "; ".join(f"{size}: {cost}" for size, cost in sizes), flush=True)
