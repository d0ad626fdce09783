"""Waits for the CI of a pull request, a commit or an Actions run. It only reads, and needs no clone and no store."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from undraft.actions.settings import settings_from
from undraft.forges.github.auth import Clients
from undraft.forges.github.ci.ci import GitHubCi
from undraft.forges.github.ci.heads import HeadReader
from undraft.forges.github.client import Client
from undraft.forges.github.faults import TokenRejectedError
from undraft.forges.github.pulse import Watch
from undraft.forges.github.replies import Json
from undraft.operations.waiting.crowd import TICK_SECONDS, Crowd
from undraft.operations.waiting.request import WaitRequest
from undraft.rules.ci.excerpt import excerpt
from undraft.rules.ci.judge import judge, timed_out
from undraft.rules.ci.look import Look
from undraft.rules.ci.outcome import Outcome, describe_progress
from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.errors import InputError, NotFoundError, OutageError, RefusedError, UndraftError
from undraft.rules.layers import REPOSITORY_FILE
from undraft.rules.pulls import HEAD_LAG_SECONDS
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import CiSettings
from undraft.rules.text import plain
from undraft.store.home import Home
from undraft.workspace.held import held_secrets

OnProgress = Callable[[float, str], Awaitable[None]]
"""Told after every look, and between looks that are far apart, how many seconds have passed, and how things stand."""

_POLL_SECONDS = 1.25
"""A look is four requests, so one wait stays within the client's budget for polls."""
_LONGEST_NAP = 30
_REST_LAG_SECONDS = 5
"""How long after a mark has changed the REST API may still show the old state."""
_OVERTIME_SECONDS = 30
"""For the last look, for the failed jobs' logs, and for a laptop that has just woken to find its network."""
_REFUSALS_TO_GIVE_UP = 4
_MOST_EXCERPTS = 8
_EXCERPT_BYTES = 2500


class Waiter:
    """Its waits share their clients, and with them their request budgets and crowds."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._scrubber = held_secrets()
        self._clients = Clients(self._scrubber)
        self._crowds: dict[Client, Crowd] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._clients.aclose()

    async def wait(self, request: WaitRequest, on_progress: OnProgress) -> Outcome:
        try:
            client = await self._clients.of(request.repository)
        except (OutageError, RefusedError) as error:
            # An App asks GitHub for its token.
            return Outcome.unreadable(request.description, None, str(error))
        crowd = self._crowds.setdefault(client, Crowd(client))
        return await Wait(request, client, crowd, self._home, self._scrubber).until_over(on_progress)


class Wait:
    def __init__(self, request: WaitRequest, client: Client, crowd: Crowd, home: Home, scrubber: Scrubber) -> None:
        self._request = request
        self._home = home
        self._scrub = scrubber
        self._clock = client.clock
        self._crowd = crowd
        self._key = ""
        self._mark: str | None = None
        """The crowd's mark from just before the last look, if that look saw CI still running."""
        self._seen: tuple[CiQuestion, Look] | None = None
        self._ci = GitHubCi(client, request.repository, scrubber, crowd.shared)
        self._heads = HeadReader(client, request.repository)
        self._settings = self._read_settings(None)
        self._has_repository_settings = False
        self._began = self._commit_since = self._clock.now()
        self._commit: str | None = None
        self._branches: tuple[str, ...] = ()
        self._last: Verdict | None = None
        self._earlier_head_had_ci = False
        self._laptop_woke_at = 0.0

    @property
    def _deadline(self) -> float:
        return self._began + self._settings.timeout

    async def until_over(self, on_progress: OnProgress) -> Outcome:
        with self._crowd.joined() as self._key:
            return await self._until_over(on_progress)

    async def _until_over(self, on_progress: OnProgress) -> Outcome:
        troubles: list[UndraftError] = []
        while True:
            # Taken before the look, so that a timeout always rests on a read that began after the deadline.
            started, before, old_mark = self._clock.now(), self._last, self._mark
            try:
                news = await self._look_in_time(started)
                troubles, wake_at = [], started + _POLL_SECONDS
            except (OutageError, RefusedError) as error:
                troubles.append(error)
                self._mark = None
                if self._is_hopeless(troubles, started):
                    return self._unreadable(error)
                news, wake_at = f"{error}; trying again", self._retry_at(troubles)
            if isinstance(news, Verdict):
                return Outcome.of(self._request.description, await self._with_excerpts(news))
            if isinstance(news, Outcome):
                return news
            await on_progress(self._clock.now() - self._began, plain(news))
            await self._nap(min(wake_at, self._deadline) if started < self._deadline else wake_at)
            may_lag = old_mark not in (None, self._mark) and (self._last == before or not self._has_running_check())
            until = started + (_REST_LAG_SECONDS if may_lag else self._crowd.longest_rest)
            while self._clock.now() < min(until, self._deadline) and self._is_as_seen(self._clock.now() - started):
                await on_progress(self._clock.now() - self._began, plain(news))
                await self._nap(self._clock.now() + TICK_SECONDS)

    def _has_running_check(self) -> bool:
        suites = self._seen[1].suites if self._seen else ()
        return any(check.state == "running" for suite in suites for check in suite.checks)

    def _is_as_seen(self, seconds_ago: float) -> bool:
        """Whether the pulse has no news, and time alone has not ended a grace. Only a real look gives a verdict."""
        if self._mark is None or self._mark != self._crowd.mark(self._key):
            return False
        if not self._seen or self._has_running_check():
            return True
        question, look = self._seen
        # GitHub may have finished looking for conflicts before the mark was taken.
        look = look.after(seconds_ago).model_copy(update={"is_conflicted": False})
        return judge(question.model_copy(update={"waited": question.waited + seconds_ago}), look).status == "running"

    async def _nap(self, until: float) -> None:
        await self._clock.sleep(max(until - self._clock.now(), 0))
        if self._clock.now() > until + _OVERTIME_SECONDS:
            self._laptop_woke_at = self._clock.now()

    def _is_hopeless(self, troubles: list[UndraftError], now: float) -> bool:
        refusals = sum(isinstance(error, RefusedError | TokenRejectedError) for error in troubles)
        is_late = now >= max(self._deadline, self._laptop_woke_at + _OVERTIME_SECONDS)
        return is_late or refusals >= (_REFUSALS_TO_GIVE_UP if self._last else 1)

    def _retry_at(self, troubles: list[UndraftError]) -> float:
        """Naps are short so that progress goes on. The client sends nothing before a rate limit has ended."""
        now, error = self._clock.now(), troubles[-1]
        told = error.until if isinstance(error, OutageError) else None
        return min(told or now + (1 << len(troubles[:10])), now + _LONGEST_NAP)

    async def _look_in_time(self, now: float) -> Verdict | Outcome | str:
        try:
            async with asyncio.timeout(max(self._deadline - now, 0) + _OVERTIME_SECONDS):
                async with self._crowd.turn(is_first=now < self._began + _POLL_SECONDS and not self._last):
                    return await self._look(now)
        except TimeoutError:
            host = self._request.repository.host
            raise OutageError(f"{host} did not answer in time", cause=host) from None

    async def _look(self, now: float) -> Verdict | Outcome | str:
        """The last word, or else how things stand."""
        request = self._request
        self._mark = mark = None
        if request.run:
            await self._take_settings(None)
            mark = await self._watch(self._last.commit, None) if self._last else None
            verdict = await self._ci.read_run(request.run, now - self._began, self._settings)
        elif request.pr:
            pull = await self._heads.pull(request.pr)
            if request.sha and not pull["head"]["sha"].startswith(request.sha):
                return await self._answer_other_head(pull, request.sha, now)
            mark = await self._watch(pull["head"]["sha"], pull)
            verdict = await self._judge(pull["head"]["sha"], pull, now)
        else:
            commit = self._commit or await self._heads.commit(str(request.sha))
            if not self._commit:
                self._branches = await self._heads.branches_at(commit)
            mark = await self._watch(commit, its_pull := await self._heads.pull_at(commit))
            verdict = await self._judge(commit, its_pull, now)
        self._last = verdict
        is_late = now >= self._deadline
        if verdict.status == "running" and not (verdict.failed and request.fail_fast):
            if not is_late:
                self._mark = mark
                return describe_progress(verdict)
            verdict = timed_out(verdict, self._settings)
        if request.pr and (head := await self._heads.newest(pull)) != verdict.commit:
            if request.sha:
                return Outcome.wrong_head(request.description, head, request.sha)
            if not is_late:
                return f"The head is moving to {head[:7]}"
            return timed_out(Verdict(commit=head, status="running"), self._settings)
        return verdict

    async def _watch(self, commit: str, pull: Json | None) -> str | None:
        watch = Watch(self._request.repository, pull=pull["number"] if pull else None, commit=commit)
        return await self._crowd.watch(self._key, watch)

    async def _judge(self, commit: str, pull: Json | None, now: float) -> Verdict:
        await self._take_settings(pull["base"]["ref"] if pull else None)
        if self._last and self._last.commit != commit:
            # A new head gets a grace of its own, but no more time.
            self._earlier_head_had_ci |= bool(self._last.passed or self._last.failed)
            self._commit_since = now
        self._commit = commit
        question = CiQuestion(
            commit=commit,
            pull=pull["number"] if pull else None,
            branches=self._branches,
            waited=now - self._commit_since,
            settings=self._settings,
            earlier_head_had_ci=self._earlier_head_had_ci,
            can_leave_draft=False,
            awaits_followers=True,
        )
        self._seen = question, await self._ci.look(question, pull)
        return self._ci.verdict(*self._seen)

    async def _answer_other_head(self, pull: Json, sha: str, now: float) -> Outcome | str:
        if not self._last and now < self._deadline:
            tip = await self._heads.tip(pull)
            if tip.startswith(sha) if tip else now - self._began < HEAD_LAG_SECONDS:
                return f"The pull request does not show {sha[:7]} yet"
        return Outcome.wrong_head(self._request.description, pull["head"]["sha"], sha)

    async def _take_settings(self, base: str | None) -> None:
        if not self._has_repository_settings:
            key = self._request.repository.key, REPOSITORY_FILE, base
            file = await self._crowd.shared.get(key, lambda: self._heads.file(REPOSITORY_FILE, base))
            self._settings = self._read_settings(file)
            self._has_repository_settings = True

    def _read_settings(self, repository_file: bytes | None) -> CiSettings:
        names, flags = [self._request.repository.key], {"ci": self._request.flags}
        return settings_from(self._home, names, repository_file, flags).ci

    async def _with_excerpts(self, verdict: Verdict) -> Verdict:
        first, rest = verdict.failed[:_MOST_EXCERPTS], verdict.failed[_MOST_EXCERPTS:]
        return verdict.model_copy(update={"failed": (*await asyncio.gather(*map(self._with_excerpt, first)), *rest)})

    async def _with_excerpt(self, check: FailedCheck) -> FailedCheck:
        """A log that cannot be had leaves the verdict as it is."""
        with suppress(OutageError, RefusedError, OSError), tempfile.TemporaryDirectory() as folder:
            async with asyncio.timeout(_OVERTIME_SECONDS):
                await self._ci.save_log(check, path := Path(folder, "log"))
            with path.open(encoding="utf-8") as log:
                # Dropping control characters may have joined the halves of a secret.
                found = self._scrub(await asyncio.to_thread(excerpt, log, _EXCERPT_BYTES))
                return check.model_copy(update={"excerpt": found})
        return check

    def _unreadable(self, error: Exception) -> Outcome:
        request = self._request
        if isinstance(error, NotFoundError) and not self._last:
            thing = f"pull request #{request.pr}" if request.pr else f"Actions run {request.run}"
            thing, remedy = (thing, "exists") if request.pr or request.run else (f"commit {request.sha}", "is pushed")
            raise InputError(
                f"GitHub shows no {thing} in {request.repository.slug}. Check that it {remedy}, and that your token "
                "can see the repository."
            ) from error
        return Outcome.unreadable(request.description, self._last.commit if self._last else None, str(error))
