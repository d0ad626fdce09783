"""Tickets on the test GitHub under seeded kills, 502s and lost replies: `python -m bench.chaos [TICKETS] [SEED]`."""

import random
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.rig.crashes import check_journal, script
from tests.rig.worlds import new_world
from undraft.store.journal import Journal

AT_ONCE = 3
MOST_STARTS = 12


def main(tickets=200, seed=1):
    tally, spawning = Counter(), threading.Lock()
    with new_world("github", quota=10**9) as world:
        script(world.agent)
        issues = [world.issue, *(world.repo.open_issue(f"Ticket {number}") for number in range(1, tickets))]

        def work(issue):
            dice = random.Random(seed * 1_000_000 + issue.number)
            for kind in dice.choices(["502", "reset", "cut_off", "lost_reply", "late_502"], k=3):
                world.github.fail(kind, dice.choice(["POST /repos", "mutation", "PATCH|POST", "git-receive-pack", ""]))
                tally["faults"] += 1
            for start in range(MOST_STARTS):
                with spawning:
                    running = world.spawn("run", str(issue.number))
                try:
                    if running.wait(dice.uniform(1, 6) if start < 2 else 600) == 0:
                        return
                    tally[f"exits with {running.returncode}"] += 1
                    print(running.said().splitlines()[-4:], file=sys.stderr)
                except subprocess.TimeoutExpired:
                    running.kill()
                    running.wait()
                    tally["kills"] += 1

        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(work, issues))
        tally.update(_audit(world))
    print(f"{tickets} tickets, seed {seed}: " + ", ".join(f"{amount} {what}" for what, amount in tally.items()))
    return tally["whole and ready"] == tally["pull requests"] == tickets


def _audit(world):
    store = world.store
    yield from ("pull requests" for _ in world.pulls)
    for row in store.runs():
        try:
            check_journal(Journal(store, row.id).run)
            [pull] = [pull for pull in world.pulls if pull.branch == row.branch]
            assert not pull.is_draft and (len(pull.comments), len(pull.reviews), len(pull.threads)) == (1, 1, 1)
            assert {"first.py", "second.py"} <= set(world.repo.files(row.branch))
            yield "whole and ready"
        except (AssertionError, ValueError) as error:
            print(f"{row.ticket}: {row.state}, {row.reason}: {error!r}", file=sys.stderr)
            yield "lost or duplicated"


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
