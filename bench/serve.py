"""The installed `undraft serve` on SQLite, against the test GitHub, in real time.

    python -m bench.serve [parked | ci]

`parked` measures a server that has 10,000 parked runs, and its answer to webhooks. It takes about four minutes.
`ci` measures one that has 50 pull requests waiting, beside the real `gh pr checks --watch`. It takes about nine.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import httpx2
import psutil
import sqlalchemy as sa

from tests.rig.github import GitHub, Issue, Pull
from tests.rig.github.checks import Job, ci_of
from tests.rig.programs import program
from tests.rig.puppet import Puppet
from tests.rig.serving import deliver, serve
from tests.rig.world import FILES, GitHubWorld, until
from undraft.actions.settings import settings_from
from undraft.forges.github.address import Repository
from undraft.forges.github.budget import Clock
from undraft.forges.github.client import Client
from undraft.forges.github.pulse import INTERVAL, Pulse, Watch
from undraft.rules import events as e
from undraft.rules.answers import Work
from undraft.rules.calls import Payer
from undraft.rules.pulls import Issue as ShownIssue
from undraft.rules.pulls import Person, PullRequest
from undraft.rules.tickets import Place, Ticket
from undraft.store.clock import SystemClock
from undraft.store.journal import Journal
from undraft.store.store import Store
from undraft.store.tables import runs

PARKED, REPOSITORIES, WEBHOOKS, IDLE_SECONDS = 10_000, 10, 21, 60
WAITING, ENDING, QUIET_SECONDS = 50, 12, 120
GH_STARTS = (0, 2.5, 5, 7.5)
"""Each gh drifts in its ten-second cycle, so several watch each pull request, evenly apart."""
GAP = 3 * INTERVAL + INTERVAL / ENDING
"""Seconds between the ends of two pull requests' CI, which spreads them evenly over the watcher's cycle."""


class Earlier(SystemClock):
    def now(self) -> float:
        return time.time() - 300


class Hurried(Clock):
    """Lets the set-up pass a client's request budget."""

    skipped = 0.0

    def monotonic(self) -> float:
        return time.monotonic() + self.skipped

    async def sleep(self, seconds: float) -> None:
        self.skipped += seconds


@contextmanager
def stage() -> Iterator[tuple[GitHubWorld, Store]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Puppet() as agent,
        GitHub(checked=False, quota=10**6) as github,
        closing(GitHubWorld(Path(folder), agent, github)) as world,
    ):
        store = replace(world.store, clock=Earlier())
        store.engine.dispose()
        sa.event.listen(store.engine, "connect", lambda database, _: database.execute("PRAGMA synchronous = OFF"))
        yield world, store


def start_run(world: GitHubWorld, store: Store, issue: Issue, *events: e.Event) -> str:
    place = Place(forge="github", repository=f"{world.github.host}/{issue.repo.slug}")
    text = {"number": issue.number, "url": issue.url, "title": issue.title, "body": issue.body}
    started = e.RunStarted(
        id=f"a{issue.database_id % 10**7:07}",
        place=place,
        ticket=Ticket.from_issue(place.name, ShownIssue(**text, author=Person(login="maintainer"), is_open=True)),
        base="main",
        branch=f"undraft/issue-{issue.number}",
        settings=settings_from(store.home, [], None, {}),
        payer=Payer(description="nobody", billed=False, logged_in=True),
        label="undraft",
    )
    Journal.start(store, started).append(*events)
    return started.id


async def store_marks(github: GitHub, store: Store, issues: dict[str, Issue]) -> None:
    """As the server that parked the runs would have."""

    async def token(_again: bool) -> str:
        return github.token.value

    async with aclosing(Client(github.host, token, env=github.env(), clock=Hurried())) as client:
        pulse, marks = Pulse(client), {}
        for run_id, issue in issues.items():
            owner, name = issue.repo.slug.split("/")
            pulse.watch(run_id, Watch(Repository(host=github.host, owner=owner, name=name), issue.number))
        while len(marks) < len(issues):
            marks |= await pulse.poll()
    for run_id, mark in marks.items():
        store.write(sa.update(runs).where(runs.c.id == run_id).values(mark=mark))


def check(what: str, value: float, most: float, unit: str) -> bool:
    print(f"  {what}: {value:.3g} {unit} (at most {most:.3g}){'' if value <= most else '  MISSED'}", flush=True)
    return value <= most


def parked() -> bool:
    print(f"{PARKED:,} runs parked at a question, on labelled issues of {REPOSITORIES} repositories", flush=True)
    with stage() as (world, store):
        github, issues = world.github, {}
        repos = [github.create_repo(f"acme/part-{number}", FILES) for number in range(REPOSITORIES)]
        asked = e.QuestionAsked(question="Which total?"), e.Parked(gate="question", reason="Which total?")
        for number in range(PARKED):
            issue = repos[number % REPOSITORIES].open_issue(f"Ticket {number}", "Add it up. " * 50, labels=["undraft"])
            issues[start_run(world, store, issue, *asked)] = issue
        asyncio.run(store_marks(github, store, issues))
        world.configure(serve={"repos": [repo.slug for repo in repos]})
        server = serve(world)
        process = psutil.Process(server.pid)
        time.sleep(30)
        process.cpu_percent()
        time.sleep(IDLE_SECONDS)
        load, pages = process.cpu_percent(), []
        with httpx2.Client(trust_env=False, follow_redirects=True) as browser:
            for _ in range(11):
                began = time.perf_counter()
                assert "Which total?" in browser.get(server.link).raise_for_status().text
                pages.append(1000 * (time.perf_counter() - began))
        delays = [1000 * answer_to_webhook(server, issue) for issue in list(issues.values())[:WEBHOOKS]]
        return all(
            [
                check(f"processor over {IDLE_SECONDS} s", load, 3, "% of a core"),
                check("resident memory", process.memory_info().rss / 1e6, 150, "MB"),
                check("first page, the first time", pages[0], 200, "ms"),
                check("first page, median of 11", median(pages), 200, "ms"),
                check(f"from webhook to the run's request, median of {WEBHOOKS}", median(delays), 100, "ms"),
            ]
        )


def answer_to_webhook(server: subprocess.Popen[bytes], issue: Issue) -> float:
    time.sleep(1)
    github, path = issue.github, f"/repos/{issue.repo.slug}/issues/{issue.number}"
    known, began = len(github.requests), time.time()
    deliver(server, "issue_comment", issue.repo, issue={"number": issue.number})
    return until(lambda: [request.at for request in github.requests[known:] if request.path == path])[0] - began


def waiting_run(world: GitHubWorld, store: Store, number: int) -> tuple[str, Pull]:
    issue = world.repo.open_issue(f"Ticket {number}", "Add it up.", labels=["undraft"])
    branch = f"undraft/issue-{issue.number}"
    head, pull = world.repo.commit(branch, {"app.py": f"fixed {number}\n"}), world.repo.open_pull(branch, draft=True)
    shown = PullRequest(number=pull.number, url=pull.url, branch=branch, base="main", head=head)
    done = e.Implemented(work=Work(status="done", summary="Done.")), e.Delivered(commit=head, pull=shown)
    return start_run(world, store, issue, *done), pull


def ci() -> bool:
    print(f"At least {WAITING} pull requests wait for CI, with no webhooks; {ENDING} more pass one by one", flush=True)
    with stage() as (world, store), ThreadPoolExecutor(ENDING * len(GH_STARTS)) as pool:
        github, theirs = world.github, world.github.create_token(world.github.me)
        world.workflow.jobs["test"] = Job(takes=10**6)
        waiting = [waiting_run(world, store, number) for number in range(WAITING + ENDING)]
        # They were looked at before, so only the watcher's first report has them look again.
        store.write(sa.update(runs).values(due_at=time.time() + 3600))
        serve(world)
        until(lambda: all(row.length > 3 and not row.holder for row in store.runs()), 600)

        def watch_with_gh(pull: Pull, start: float) -> float:
            time.sleep(start)
            command = [program("gh"), "pr", "checks", str(pull.number), "--repo", pull.repo.slug, "--watch"]
            env = {"PATH": os.defpath, **github.gh_env(theirs)}
            subprocess.run(command, env=env, cwd=github.root, capture_output=True, check=True, timeout=600)
            return time.time()

        exits = [[pool.submit(watch_with_gh, pull, start) for start in GH_STARTS] for _, pull in waiting[:ENDING]]
        time.sleep(15)
        our_start, their_start = github.token.spent.total(), theirs.spent.total()
        time.sleep(QUIET_SECONDS)
        ours = (github.token.spent.total() - our_start) * 60 / QUIET_SECONDS
        gh = (theirs.spent.total() - their_start) * 60 / QUIET_SECONDS / len(GH_STARTS)
        ends = [time.time() + GAP * (number + 0.5) for number in range(ENDING)]
        for suite, end in zip(ci_of(world.repo).suites, ends, strict=False):
            suite.runs["test"].ends = end
        their_delay = median(done.result() - end for each, end in zip(exits, ends, strict=True) for done in each)
        until(lambda: len(store.runs(runs.c.state == "ready")) == ENDING)
        delays = [passed_at(store, run_id) - end for (run_id, _), end in zip(waiting, ends, strict=False)]
        times = [request.at for request in github.requests if request.token is github.token and not request.is_git]
        busiest = max(sum(start <= at < start + 60 for at in times) for start in times)
        print(f"  gh: a median delay of {their_delay:.2f} s, and {gh / ENDING:.3g} of the rate limit a minute each")
        return all(
            [
                check(f"median delay (worst {max(delays):.1f} s)", median(delays), their_delay / 2, "s"),
                check("rate limit while nothing changes", ours, gh / ENDING * WAITING / 20, "a minute"),
                check("busiest minute, from the start to the last review", busiest, 299, "requests"),
            ]
        )


def passed_at(store: Store, run_id: str) -> float:
    events = Journal(store, run_id).run.events
    return next(event.at for event in events if isinstance(event, e.CiRead) and event.verdict.passes)


def main() -> int:
    parts = {"parked": parked, "ci": ci}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {min(unknown)}. Give parked, ci or nothing.")
    print(f"The load average is {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores. Other work inflates every time.")
    return 0 if all([parts[name]() for name in sys.argv[1:] or parts]) else 1  # noqa: C419 - every part runs


if __name__ == "__main__":
    sys.exit(main())
