"""A red-then-green run that is killed once, and what must hold when the same command has continued it."""

import itertools
import signal
import sys
from collections import Counter
from pathlib import Path

from tests.rig.puppet import finds, writes
from undraft.rules import events as e
from undraft.store.journal import Journal


def script(agent):
    """Each step goes by what it is given, since a crash makes a call come twice."""

    def implement(call):
        if "CI failed" in call.prompt:
            return writes({"app.py": "fixed\n", "second.py": "kept\n"})(call)
        return writes({"app.py": "wrong\n", "first.py": "kept\n"})(call)

    agent.implement, agent.review = [implement], [finds("medium", "Could be clearer")]


def crash_and_continue(world, side, moment):
    """`side` is "ours" for the moments of fuse.py, or "github" for before and after each write there.

    Returns False if the run has fewer such moments.
    """
    script(world.agent)
    if side == "ours":
        running = world.spawn("run", world.ticket, program=[sys.executable, "-P", _FUSE, str(moment)])
    else:
        moments = itertools.count(1)
        for hooks in (world.github.before_write, world.github.after_write):
            hooks.append(lambda _: next(moments) == moment and (running.kill(), running.wait()))
        running = world.spawn("run", world.ticket)
    was_killed = world.finish(running).returncode == -signal.SIGKILL
    assert world.run().returncode == 0

    [row] = world.store.runs()
    check_journal(Journal(world.store, row.id).run)
    assert len(world.pulls) == 1 and len(world.reviews) == 1 and not world.is_draft and not world.workspaces
    assert "Ready" in world.status_comment and {"first.py", "second.py"} <= set(world.files())
    return was_killed


def check_journal(run):
    """Ready on a green head, with no finished call made again."""
    finished = Counter(run.calls[event.number].started.key for event in run.events if isinstance(event, e.CallFinished))
    assert run.state == "ready" and run.head.verdict.status == "green"
    assert sorted(finished.values()) == [1] * 5, finished


_FUSE = str(Path(__file__).with_name("fuse.py"))
