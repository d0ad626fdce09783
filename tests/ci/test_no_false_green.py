"""Random timelines, read over HTTP through faults while time moves on between one request and the next.

Each reporter is made to be good or bad, so the truth is known without any of the verdict's rules. One that is late
leaves some sign that it is coming, as nothing can foresee one that leaves none.
"""

import math
import os
from random import Random

import pytest

from tests.rig.github.checks import BILLING, CANCELLED, LOST_RUNNER, NEVER, PASS, SKIPPED, Ci, Job, Reporter
from tests.rig.github.checks_timelines import FAIL, Stage

pytestmark = pytest.mark.anyio

GRACE = 20
SEEDS = range(int(os.environ.get("UNDRAFT_TEST_TIMELINES", 40)))


def add_workflow(random: Random, ci: Ci, name: str, last: object) -> Reporter:
    jobs = {"build": Job(takes=random.uniform(0, 4))}
    if random.random() < 0.3:
        jobs["nightly"] = Job(FAIL, takes=random.uniform(0, 4), continue_on_error=True)
    jobs["test"] = Job(last, random.uniform(0, 4), needs=random.choice([None, "build"]), gap=random.uniform(0, 5))
    timing = {"after": random.uniform(0, 8), "queued": random.choice([0, 0, 3, GRACE + 3])}
    if last is not PASS and random.random() < 0.2:
        return ci.workflow(name, **timing, **random.choice([{}, {"test": PASS, "needs_approval": True}]))
    return ci.workflow(name, on=random.choice(["pull_request", "push", ("push", "pull_request")]), **timing, **jobs)


def add_reporter(random: Random, ci: Ci, name: str, *, is_good: bool, has_history: bool, sees_apps: bool) -> Reporter:
    kind = random.choice(["workflow", "workflow", "status", "app" if sees_apps else "status"])
    endings = [FAIL, FAIL, CANCELLED, NEVER, *([BILLING, LOST_RUNNER] if kind == "workflow" else [])]
    last = PASS if is_good else random.choice(endings)
    if kind == "workflow":
        return add_workflow(random, ci, name, last)
    if kind == "app":
        return ci.app(name, after=random.uniform(0, 8), report=Job(last, takes=random.uniform(0, 6)))
    if is_required := random.random() < 0.4:
        random.choice([ci.required, ci.required_by_ruleset]).append(name)
    after = random.uniform(0, GRACE + 5 if is_required else 8 if has_history else 0)
    return ci.status(name, last, after=after, takes=random.uniform(0, 6))


@pytest.mark.parametrize("seed", SEEDS)
async def test_green_means_that_everything_has_ended_well(seed, github, repo, ci, story, wait):
    random, stage = Random(seed), Stage(repo, story.at)
    github.checked = False
    has_history, sees_apps = random.random() < 0.4, random.random() < 0.8
    flaw = random.choice([None, None, "reporter", "reporter", "reporter", "conflict"])
    goodness = [flaw != "reporter", *[True] * random.randint(1, 3)]
    random.shuffle(goodness)
    for number, is_good in enumerate(goodness):
        add_reporter(random, ci, f"ci-{number}", is_good=is_good, has_history=has_history, sees_apps=sees_apps)
    if random.random() < 0.3:
        ci.app("dormant")
    ci.add_history(3 if has_history else 0)
    stage.push()
    if flaw == "conflict":
        repo.commit("main", {"app.py": "changed otherwise"})
    pull = repo.open_pull("topic")
    real = [suite for suite in ci.suites if suite.commit == pull.head and suite.reporter.name != "dormant"]
    for suite in real:
        if suite.reporter.kind == "workflow" and suite.jobs and random.random() < 0.4:
            hollow = dict.fromkeys(suite.jobs, Job(random.choice([SKIPPED, CANCELLED])))
            suite.reporter.start(pull.head, suite.event, after=suite.reporter.after + random.uniform(0, 3), **hollow)
    for _ in range(random.randint(0, 2)):
        fault = random.choice(["502", "reset", "cut_off", "graphql_error", "secondary_rate_limit"])
        story.at(random.uniform(0, 15), lambda fault=fault: github.fail(fault, times=4, wait=3))
    story.drift = lambda: 0.1 * len(github.requests)

    token = github.create_token(github.me, "classic" if sees_apps else "fine_grained")
    outcome = await wait(token, pr=pull.number, grace=f"{GRACE}s", timeout="70s", fail_fast=random.random() < 0.7)

    assert (outcome.status == "green") == (flaw is None), outcome
    assert outcome.status != "no_ci"
    assert flaw or story.now() >= max((suite.ends for suite in real), default=math.inf)
    for job in outcome.failed:
        ran = [run for suite in ci.suites for run in suite.all_runs if job.url.endswith(f"/{run.id}")]
        assert all(FAIL in job.excerpt for run in ran if run.result == FAIL), outcome
