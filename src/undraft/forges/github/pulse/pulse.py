"""Keeps the watches, and chooses what each poll reads."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from undraft.forges.github.address import Repository
from undraft.forges.github.client import Client
from undraft.forges.github.pulse.feeds import Feed, Recent, Tip
from undraft.forges.github.pulse.queries import (
    CI_PER_QUERY,
    TALK_PER_QUERY,
    Watch,
    about_ci,
    about_talk,
    ask,
    ci_signs,
    talk_signs,
)
from undraft.forges.github.replies import Json, fingerprint
from undraft.rules.errors import OutageError, RefusedError

INTERVAL = 4.2
"""Seconds between the starts of two polls. That is under 15 points a minute for up to 74 runs that wait for CI."""
_SWEEP_INTERVAL = 120
_FEEDS_PER_POLL = 8
_CI_QUERIES_PER_POLL = 2
_UNKNOWN_RETRIES = 3
_REFUSED = "refused"


@dataclass(slots=True)
class _Watched:
    watch: Watch
    talk: str | None = None
    ci: str | None = None
    expects_change: bool = False
    retries: int = 0

    @property
    def mark(self) -> str | None:
        if self.talk is None or (self.watch.commit and self.ci is None):
            return None
        return f"{self.talk}:{self.ci}" if self.watch.commit else self.talk


class Pulse:
    """Watches runs, named by any key, on the repositories of one client. Make one poll at a time.

    CI is asked about at every poll. For the rest, free lists of each repository say which runs to read again, and
    every two minutes the runs that were read longest ago are read anyway, for what no list shows.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._watched: OrderedDict[str, _Watched] = OrderedDict()
        self._by_number: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        self._by_feed: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._feeds: OrderedDict[tuple[str, str], Feed] = OrderedDict()
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._stale: OrderedDict[str, None] = OrderedDict()
        self._reads_checks: dict[str, bool] = {}
        self._changed: set[str] = set()
        self._sweep_at = client.clock.monotonic() + _SWEEP_INTERVAL

    def watch(self, key: str, watch: Watch) -> None:
        """Start or change a watch. The same one again does nothing. Safe during a poll, as `forget` is."""
        if key in self._watched and self._watched[key].watch == watch:
            return
        self.forget(key)
        self._watched[key] = _Watched(watch)
        for number in _numbers(watch):
            self._by_number[number].append(key)
        for name, feed in _feeds(watch).items():
            self._feeds.setdefault(name, feed)
            self._by_feed[name].add(key)
        if watch.commit:
            self._waiting[key] = None
        self._read_soon([key], first=bool(watch.commit))

    def forget(self, key: str) -> None:
        if not (watched := self._watched.pop(key, None)):
            return
        for number in _numbers(watched.watch):
            self._by_number[number].remove(key)
            if not self._by_number[number]:
                del self._by_number[number]
        for name in _feeds(watched.watch):
            self._by_feed[name].remove(key)
            if not self._by_feed[name]:
                del self._by_feed[name], self._feeds[name]
        self._waiting.pop(key, None)
        self._stale.pop(key, None)
        self._changed.discard(key)

    async def poll(self) -> dict[str, str]:
        """The fingerprint of each watch that is new or has changed. It makes about ten requests at most.

        A poll reads 37 new or changed runs, 148 that wait for CI, and 8 lists, of which a repository has up to three.
        Any more take turns. A watch that GitHub refuses, such as a deleted issue, changes once, so that its run finds
        out why. Raises `OutageError` if GitHub cannot be read and there is nothing to report; no change is lost.
        """
        if (now := self._client.clock.monotonic()) >= self._sweep_at:
            self._sweep_at = now + _SWEEP_INTERVAL
            self._read_soon(list(islice(self._watched, TALK_PER_QUERY)))
        feeds = (self._read_feed(name) for name in _take_turns(self._feeds, _FEEDS_PER_POLL))
        outcomes = await asyncio.gather(*feeds, return_exceptions=True)
        waiting = [key for key in self._waiting if self._watched[key].ci != _REFUSED]
        batches = [waiting[at * CI_PER_QUERY : (at + 1) * CI_PER_QUERY] for at in range(_CI_QUERIES_PER_POLL)]
        outcomes += await asyncio.gather(self._read_talk(), *map(self._read_ci, batches), return_exceptions=True)
        errors = [outcome for outcome in outcomes if outcome is not None]
        if unexpected := [error for error in errors if not isinstance(error, OutageError)]:
            raise unexpected[0]
        marks = {key: mark for key in self._changed if (mark := self._watched[key].mark)}
        self._changed.clear()
        if errors and not marks:
            raise errors[0]
        return marks

    def _keys(self, place: str, numbers: Iterable[int]) -> list[str]:
        return [key for number in numbers for key in self._by_number.get((place, number), ())]

    def _read_soon(self, keys: Iterable[str], *, first: bool = False, retries: int = _UNKNOWN_RETRIES) -> None:
        for key in keys:
            self._watched[key].retries = retries
            self._stale[key] = None
            if first:
                self._stale.move_to_end(key, last=False)

    async def _read_feed(self, name: tuple[str, str]) -> None:
        try:
            numbers = await self._feeds[name].read(self._client) if name in self._feeds else set()
        except RefusedError:
            # The sweep finds out what this means for each run.
            return
        if numbers is None:
            self._read_soon(self._by_feed.get(name, ()))
            return
        self._read_soon(keys := self._keys(name[0], numbers), first=True)
        for key in keys:
            self._watched[key].expects_change = True

    async def _read_talk(self) -> None:
        batch = {key: self._watched[key] for key in islice(self._stale, TALK_PER_QUERY)}
        answers = await ask(self._client, [about_talk(key, watched.watch) for key, watched in batch.items()])
        for key, watched in batch.items():
            if self._watched.get(key) is not watched:
                continue
            answer = answers[key]
            talk = _REFUSED if answer is None else fingerprint(talk_signs(answer))
            del self._stale[key]
            self._watched.move_to_end(key)
            # GraphQL may lag the list, and the first question only makes GitHub start to look for a conflict.
            if (watched.expects_change and talk == watched.talk) or (watched.retries and _is_unknown(watched, answer)):
                self._read_soon([key], first=True, retries=max(0, watched.retries - 1))
            if talk != watched.talk:
                self._changed.add(key)
            watched.talk, watched.expects_change = talk, False
            if watched.ci == _REFUSED and answer is not None:
                watched.ci = None
                self._reads_checks.pop(watched.watch.repository.key, None)

    async def _read_ci(self, keys: list[str]) -> None:
        batch = {key: self._watched[key] for key in keys if key in self._waiting}
        for key in batch:
            self._waiting.move_to_end(key)
        watches = {watched.watch.repository.key: watched.watch for watched in batch.values()}
        # Without checks, the repository's latest Actions runs stand in for them.
        runs = {
            place: None if await self._can_read_checks(watch) else await self._latest_runs(watch.repository)
            for place, watch in watches.items()
        }
        questions = [
            about_ci(key, watched.watch, reads_checks=runs[watched.watch.repository.key] is None)
            for key, watched in batch.items()
        ]
        for key, answer in (await ask(self._client, questions)).items():
            watched = batch[key]
            own_runs = (runs[watched.watch.repository.key] or {}).get(watched.watch.commit or "")
            ci = _REFUSED if answer is None else fingerprint([ci_signs(answer), own_runs])
            if ci != watched.ci and self._watched.get(key) is watched:
                watched.ci = ci
                self._changed.add(key)

    async def _can_read_checks(self, watch: Watch) -> bool:
        """A fine-grained token cannot, and one field that is refused fails a whole query."""
        place = watch.repository.key
        if place not in self._reads_checks:
            try:
                await self._client.get(f"/repos/{watch.repository.slug}/commits/{watch.commit}/check-suites")
                self._reads_checks[place] = True
            except RefusedError as refusal:
                self._reads_checks[place] = getattr(refusal, "status", None) != 403
        return self._reads_checks[place]

    async def _latest_runs(self, repository: Repository) -> dict[str, list[object]]:
        try:
            runs = (await self._client.get(f"/repos/{repository.slug}/actions/runs", per_page=100))["workflow_runs"]
        except RefusedError:
            return {}
        by_commit = defaultdict[str, list[object]](list)
        for run in runs:
            by_commit[run["head_sha"]].append((run["id"], run.get("run_attempt"), run["conclusion"]))
        return by_commit


def _numbers(watch: Watch) -> list[tuple[str, int]]:
    return [(watch.repository.key, number) for number in (watch.issue, watch.pull) if number]


def _feeds(watch: Watch) -> dict[tuple[str, str], Feed]:
    root, place = f"/repos/{watch.repository.slug}", watch.repository.key
    feeds: dict[tuple[str, str], Feed] = {(place, "issues"): Recent(f"{root}/issues", state="all")}
    if watch.pull:
        # An inline comment does not always move its pull request in the list of issues.
        feeds[place, "inline comments"] = Recent(f"{root}/pulls/comments")
    if watch.pull and watch.base:
        feeds[place, f"base {watch.base}"] = Tip(root, watch.base)
    return feeds


def _take_turns(feeds: OrderedDict[tuple[str, str], Feed], count: int) -> list[tuple[str, str]]:
    names = list(islice(feeds, count))
    for name in names:
        feeds.move_to_end(name)
    return names


def _is_unknown(watched: _Watched, answer: Json | None) -> bool:
    pull = answer and answer.get("pull")
    return bool(watched.watch.base and pull and (pull["state"], pull["mergeable"]) == ("OPEN", "UNKNOWN"))
