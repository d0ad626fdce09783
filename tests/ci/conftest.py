"""A test GitHub and a client that share one clock, which moves only when the client sleeps."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.rig.github import GitHub, Pull, Repo, Token
from tests.rig.github.checks import Ci, ci_of
from tests.rig.signed_in import NewClient
from undraft.forges.github.budget import Clock
from undraft.operations.waiting.crowd import Crowd
from undraft.operations.waiting.request import WaitRequest
from undraft.operations.waiting.wait import Wait
from undraft.rules.ci.outcome import Outcome
from undraft.rules.secrets import Scrubber
from undraft.store.home import Home


class StoryClock(Clock):
    def __init__(self) -> None:
        self._began = int(time.time())
        self._plot: list[tuple[float, Callable[[], object]]] = []
        self.elapsed = 0.0
        self.drift: Callable[[], float] = lambda: 0
        """Time that passes while the client is awake."""

    def now(self) -> float:
        return self._began + self.elapsed + self.drift()

    monotonic = now

    def at(self, seconds: float, happening: Callable[[], object]) -> None:
        self._plot = sorted([*self._plot, (seconds, happening)], key=lambda entry: entry[0])

    def skip(self, seconds: float) -> None:
        until = self.elapsed + seconds
        while self._plot and self._plot[0][0] <= until:
            self.elapsed, happening = self._plot.pop(0)
            happening()
        self.elapsed = max(self.elapsed, until)

    async def sleep(self, seconds: float) -> None:
        self.skip(seconds)
        await asyncio.sleep(0)


@pytest.fixture
def story(github: GitHub) -> StoryClock:
    clock = StoryClock()
    github.clock = clock.now
    return clock


@pytest.fixture
def ci(repo: Repo) -> Ci:
    return ci_of(repo)


@pytest.fixture
def open_pull(repo: Repo) -> Callable[..., Pull]:
    def push_and_open(*, draft: bool = False) -> Pull:
        repo.commit("topic", {"app.py": "changed\n"})
        return repo.open_pull("topic", draft=draft)

    return push_and_open


@pytest.fixture
def forge_clock(story: StoryClock) -> StoryClock:
    return story


@pytest.fixture
def news() -> list[str]:
    return []


@pytest.fixture
def wait(github: GitHub, repo: Repo, new_client: NewClient, news: list[str], tmp_path: Path):
    async def note(_seconds: float, words: str) -> None:
        news.append(words)

    async def wait_for(token: Token = github.token, **arguments: object) -> Outcome:
        writes = len(github.writes)
        request = await WaitRequest.check(repo.slug, **{"grace": "20s", **arguments})
        home = Home(tmp_path / "config.toml", tmp_path / "data")
        client = new_client(token)
        outcome = await Wait(request, client, Crowd(client), home, Scrubber()).until_over(note)
        assert len(github.writes) == writes
        return outcome

    return wait_for
