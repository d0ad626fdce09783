"""Undraft's own time through the command line, as ratios to floors measured in the same run."""

import random
import statistics
import subprocess
import sys
import time
from contextlib import redirect_stdout
from io import StringIO

import sqlalchemy as sa

from tests.rig.world import UNDRAFT
from tests.rig.worlds import new_world
from undraft.store.tables import runs

STATUS_FLOOR = "import sqlalchemy, pydantic, typer, rich.table"
HELP_FLOOR = "import typer, rich.console"
AGENT = """cat >/dev/null
if [ "$UNDRAFT_ROLE" = implement ]; then echo fixed > app.py; echo '{"status": "done", "summary": "Fixed."}'
else echo '{"findings": []}'; fi"""


def medians(world, rounds, **jobs):
    """The jobs take turns, so a busy moment falls on all alike. A job is a command, or makes one for each round."""
    times = {name: [] for name in jobs}
    for turn in range(rounds + 1):
        for name, job in jobs.items():
            command, began = job(turn) if callable(job) else job, time.perf_counter()
            subprocess.run(command, cwd=world.checkout, env=world.env, check=True, capture_output=True)
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def report(what, seconds, floor, target):
    print(f"{what}: {seconds:.2f} s, {seconds / floor:.2f}x its floor of {floor:.2f} s (target {target}x)", flush=True)


def instant(world):
    world.configure(agent={"command": ["/bin/sh", "-c", AGENT], "sandbox": "auto"}, ci={"commands": ["true"]})
    return lambda turn: [UNDRAFT, "run", "-m", f"Ticket {turn} {random.random()}"]


def small_ticket(forge):
    with new_world(forge) as world:
        ticket = instant(world)
        if forge == "github":

            def ticket(turn):
                return [UNDRAFT, "run", str(world.repo.open_issue(f"Ticket {turn}").number)]

        found = medians(world, 7, floor=[sys.executable, "-c", STATUS_FLOOR], ticket=ticket)
    report(f"one ticket to ready, {forge} forge", found["ticket"], found["floor"], 4)


def grow(world, files=50_000, commits=5_000):
    dice, stream = random.Random(9), []
    paths = [f"pkg{number % 50}/part{number // 50 % 40}/file{number}.py" for number in range(files)]
    for number in range(commits):
        stream.append(f"commit refs/heads/main\ncommitter a <a@example.invalid> {number} +0000\ndata 1\nx\n")
        stream.append("" if number else "from refs/heads/main^0\n")
        for path in dice.sample(paths, 3) if number else paths:
            content = f"value = {dice.random()}\n" * 20
            stream.append(f"M 100644 inline {path}\ndata {len(content)}\n{content}\n")
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream).encode(), cwd=world.checkout, check=True)
    world.git("reset", "--hard")


def bare_git(world):
    """What the job needs of git: a clone to work in, a commit and a push, a clean checkout for CI and one to review."""
    script = """set -e; git status --porcelain
        git clone -q --shared . ../work; cd ../work; echo fixed > app.py; git add -A
        git -c user.name=a -c user.email=a@example.invalid commit -qm x; git push -q origin HEAD:refs/heads/bare-$1
        git clone -q --shared . ../ci; git clone -q --shared . ../review; git diff HEAD~
        rm -rf ../work ../ci ../review"""
    return lambda turn: ["/bin/sh", "-c", script, "sh", str(turn)]


def large_ticket():
    found = {}
    for size in ("small", "large"):
        with new_world("local") as world:
            if size == "large":
                grow(world)
            found[size] = medians(world, 3, ours=instant(world), git=bare_git(world))
    ours, git = (found["large"][name] - found["small"][name] for name in ("ours", "git"))
    report("extra time on 50,000 files and 5,000 commits, local forge", ours, git, 1.5)


def store_ten_thousand_runs(world):
    """Returns the one that has a journal. The others are copies of its summary."""
    with redirect_stdout(StringIO()):
        world.run()
    [row] = world.store.runs()
    copies = [row._asdict() | {"id": f"{n:08x}", "claim": str(n), "started_at": n} for n in range(9_999)]
    with world.store.engine.begin() as connection:
        connection.execute(sa.insert(runs), copies)
    return row


def quick_commands():
    with new_world("local") as world:
        row = store_ten_thousand_runs(world)
        listings = {
            " ".join(words): [UNDRAFT, *words] for words in (["status"], ["status", "--json"], ["status", "--all"])
        }
        floors = {"help_floor": [sys.executable, "-c", HELP_FLOOR], "floor": [sys.executable, "-c", STATUS_FLOOR]}
        found = medians(world, 11, help=[UNDRAFT, "--help"], show=[UNDRAFT, "show", row.id], **listings, **floors)
    report("undraft --help", found["help"], found["help_floor"], 2.5)
    for name in listings:
        report(f"undraft {name}, 10,000 runs", found[name], found["floor"], 1.5)
    print(f"undraft show, 10,000 runs: {found['show']:.2f} s")


if __name__ == "__main__":
    quick_commands()
    small_ticket("local")
    small_ticket("github")
    large_ticket()
