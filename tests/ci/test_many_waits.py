"""More waits in one process than can each poll. Time runs ten times as fast."""

import asyncio
import time

import pytest

from tests.rig.github.checks import NEVER, PASS
from undraft.forges.github.budget import Clock
from undraft.forges.github.client import Client
from undraft.operations.waiting.crowd import Crowd
from undraft.operations.waiting.request import WaitRequest
from undraft.operations.waiting.wait import Wait
from undraft.rules.secrets import Scrubber
from undraft.store.home import Home

pytestmark = pytest.mark.anyio


class QuickClock(Clock):
    def __init__(self):
        self._began = time.time()

    def now(self):
        return self._began + (time.time() - self._began) * 10

    monotonic = now

    async def sleep(self, seconds):
        await asyncio.sleep(seconds / 10)


@pytest.fixture
async def start(github, repo, tmp_path):
    async def token(_had_one):
        return github.token.value

    client = Client(github.host, token, clock=QuickClock())
    github.clock, github.checked = client.clock.now, False
    crowd, home, waits = Crowd(client), Home(tmp_path / "config.toml", tmp_path / "data"), []

    async def wait_for(number, arguments):
        request = await WaitRequest.check(repo.slug, pr=number, **arguments)
        return await Wait(request, client, crowd, home, Scrubber()).until_over(lambda *_: asyncio.sleep(0))

    def open_and_wait(count, **arguments):
        for _ in range(count):
            repo.commit(branch := f"topic-{github.next_id()}", {"app.py": branch})
            (pull := repo.open_pull(branch)).ask_mergeable()
            waits.append(asyncio.create_task(asyncio.wait_for(wait_for(pull.number, arguments), 60)))
        return waits[-count:]

    yield open_and_wait
    for waiting in waits:
        waiting.cancel()
    await asyncio.gather(*waits, return_exceptions=True)
    await client.aclose()


def count(github, words):
    return sum(words in request.label for request in github.requests)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def finish(suite):
    with suite.reporter.ci.repo.github.lock:
        for run in suite.runs.values():
            run.result, run.ends = PASS, suite.now


async def test_they_share_the_repositorys_rules_and_only_the_one_with_news_looks_again(github, ci, start):
    ci.workflow(test=NEVER)
    began = github.clock()
    first, *_ = start(6)
    await until(lambda: count(github, "/check-runs") >= 6)
    polls = count(github, "/issues")
    await until(lambda: count(github, "/issues") >= polls + 3)
    assert count(github, "/rules/branches/") < 3
    finish(ci.suites[0])

    assert (await first).status == "green"
    assert count(github, "/pulls/6") <= 2 + (github.clock() - began) / 30


async def test_a_grace_ends_in_silence(ci, start):
    outcomes = await asyncio.gather(*start(4, grace="8s"))
    assert {outcome.status for outcome in outcomes} == {"no_ci"}


async def test_they_poll_when_graphql_is_used_up(github, ci, start):
    ci.workflow(test=NEVER)
    first, *_ = start(4)
    await until(lambda: count(github, "/check-runs") >= 4 and count(github, "/issues") >= 3)
    github.fail("rate_limit", "graphql", wait=3000)
    finish(ci.suites[0])
    assert (await first).status == "green"
