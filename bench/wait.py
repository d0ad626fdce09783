"""`undraft wait` beside the real `gh pr checks --watch`, both at their defaults, on the same timelines in real time.

    python -m bench.wait

Each timeline has a test GitHub of its own, and both programs watch the same pull request there.
"""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from tests.rig.github import GitHub, Request, Token
from tests.rig.github.checks import Job
from tests.rig.github.checks_timelines import TIMELINES, Stage, Timeline
from tests.rig.programs import program

EXIT_CODES = {"green": 0, "red": 1, "unfinished": 3, "no_ci": 4}
LONGEST = 200
STAGGER = 3.5
"""Seconds between the starts of two timelines, so that start-ups do not compete for the processor."""


@dataclass
class Watch:
    code: int | None
    seconds: float
    requests: list[Request]


def passes_after(seconds: float, stage: Stage) -> None:
    stage.ci.workflow(lint=Job(takes=2), test=Job(takes=seconds))
    stage.open()


# Their ends are spread evenly over gh's ten-second cycle, and do not fall in step with ours.
PLAIN = [Timeline("plain", "green", ends, partial(passes_after, ends)) for ends in (20.2 + n / 2.1 for n in range(21))]
QUIET = Timeline("quiet", "green", 135, partial(passes_after, 135))
QUIET_FROM, QUIET_MINUTES = 12, 2


def watch(github: GitHub, token: Token, command: list[str], env: dict[str, str], began: float) -> Watch:
    env = {"PATH": os.defpath, "HOME": str(github.root / "home"), **env}
    # With a timeout and no pipe, Python would notice the exit only by polling.
    try:
        code = subprocess.run(command, env=env, cwd=github.root, capture_output=True, timeout=LONGEST).returncode
    except subprocess.TimeoutExpired:
        code = None
    seconds = time.time() - began
    return Watch(code, seconds, [request for request in github.requests if request.token is token])


def play(timeline: Timeline, delay: float) -> dict[str, Watch]:
    time.sleep(delay)
    with GitHub(checked=False) as github, ThreadPoolExecutor() as pool:
        # The clock stands still during the set-up, so that the timeline begins when the programs start.
        began, plot = time.time() + 2, []
        github.clock = lambda: began
        repo = github.create_repo("acme/shop", {"app.py": "start"})
        timeline.play(Stage(repo, lambda seconds, happening: plot.append((seconds, happening))))
        time.sleep(max(0, began - time.time()))
        github.clock = time.time
        timers = [threading.Timer(began + seconds - time.time(), happening) for seconds, happening in plot]
        for timer in timers:
            timer.start()
        number, ours, theirs = str(repo.pulls[-1].number), *(github.create_token(github.me) for _ in range(2))
        undraft = [str(Path(sys.executable).with_name("undraft")), "wait", repo.slug, "--pr", number]
        gh = [str(program("gh")), "pr", "checks", number, "--repo", repo.slug, "--watch"]
        watches = {
            "undraft": pool.submit(watch, github, ours, undraft, github.env(ours), began),
            "gh": pool.submit(watch, github, theirs, gh, github.gh_env(theirs), began),
        }
        results = {name: future.result() for name, future in watches.items()}
        for timer in timers:
            timer.cancel()
        for request in github.requests:
            request.at -= began
        return results


def grade(name: str, timeline: Timeline, result: Watch) -> str:
    """gh has no exit codes for "no verdict" and "no CI", so there any but 0 is right."""
    if result.code is None:
        return "no answer"
    if result.code == 0 and timeline.status != "green":
        return "FALSE PASS"
    is_lenient = name == "gh" and timeline.status in ("unfinished", "no_ci")
    if result.code != EXIT_CODES[timeline.status] and not is_lenient:
        return "wrong"
    return "right" if result.seconds >= (timeline.ends or 0) else "too early"


def report(name: str, results: dict[Timeline, dict[str, Watch]]) -> tuple[bool, float, float]:
    grades = [grade(name, timeline, results[timeline][name]) for timeline in TIMELINES]
    delays = [results[timeline][name].seconds - timeline.ends for timeline in PLAIN]
    quiet = [r for r in results[QUIET][name].requests if 0 <= r.at - QUIET_FROM < QUIET_MINUTES * 60]
    spent = sum(request.status != 304 for request in quiet) / QUIET_MINUTES
    every = [[request.at for request in result[name].requests] for result in results.values()]
    busiest = max(sum(start <= at < start + 60 for at in times) for times in every for start in times)
    print(f"\n{name}")
    print(f"  right: {grades.count('right')} of {len(grades)}; false passes: {grades.count('FALSE PASS')}")
    print(f"  from CI's end to exit, {len(delays)} timelines: median {median(delays):.2f} s, worst {max(delays):.2f} s")
    print(f"  while nothing changes, a minute: {spent:g} of the rate limit, {len(quiet) / QUIET_MINUTES:g} requests")
    print(f"  rate limit of a whole {QUIET.ends} s wait: {sum(r.status != 304 for r in results[QUIET][name].requests)}")
    print(f"  requests in the busiest minute: {busiest}")
    plain_are_right = all(grade(name, timeline, results[timeline][name]) == "right" for timeline in [*PLAIN, QUIET])
    return set(grades) == {"right"} and plain_are_right and busiest < 300, median(delays), spent


def main() -> int:
    timelines = [QUIET, *TIMELINES[::-1], *PLAIN]
    print(f"Playing {len(timelines)} timelines side by side; this takes about three minutes.", flush=True)
    with ThreadPoolExecutor(len(timelines)) as pool:
        played = pool.map(play, timelines, (number * STAGGER for number in range(len(timelines))))
        results = dict(zip(timelines, played, strict=True))
    print(f"\n{'timeline':<52}{'truth':<12}{'undraft':<21}gh")
    for timeline in TIMELINES:
        cells = [f"{grade(name, timeline, r)}, {r.seconds:.1f} s" for name, r in results[timeline].items()]
        print(f"{timeline.name:<52}{timeline.status:<12}{cells[0]:<21}{cells[1]}")
    is_right, our_delay, our_quota = report("undraft", results)
    _, their_delay, their_quota = report("gh", results)
    print(f"\nOf gh's delay: {our_delay / their_delay:.0%}. Of its rate limit: {our_quota / their_quota:.0%}.")
    return 0 if is_right and our_delay <= their_delay / 4 and our_quota <= their_quota / 4 else 1


if __name__ == "__main__":
    sys.exit(main())
