"""The one watcher. It polls for every open run of this server's watched repositories, and cues those with news."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

import sqlalchemy as sa

from undraft.engine.chores import repeat
from undraft.engine.connections import Connections, repository_of
from undraft.forges.github.budget import reading_as
from undraft.forges.github.client import Client
from undraft.forges.github.pulse import Pulse, Watch
from undraft.forges.github.webhooks import Notice
from undraft.rules.tickets import Place
from undraft.store import agenda
from undraft.store.store import RunRow
from undraft.store.tables import runs
from undraft.store.workers import Presence
from undraft.workspace.git import git

_CLOCK_SLACK = 60
"""Seconds by which another machine's clock may be behind, or its commit late."""
_WATCHED = sa.select(*runs.c["id", "repository", "claim", "state", "issue", "pull", "base", "head"])


class Watcher:
    def __init__(
        self, connections: Connections, places: Mapping[str, Place], presence: Presence, on_cue: Callable[[], None]
    ) -> None:
        self._connections, self._store = connections, connections.store
        self._places, self._presence, self._on_cue = places, presence, on_cue
        self._address = cache(lambda name: repository_of(places[name]))
        self._keys: defaultdict[str, set[str]] = defaultdict(set)
        self._read_at: dict[str, float] = {}
        self._unstored: dict[str, str] = {}

    async def watch(self, seconds: float) -> None:
        accounts: defaultdict[Client, list[str]] = defaultdict(list)
        chores = []
        for name, place in self._places.items():
            if place.forge == "github":
                accounts[await self._connections.client(place)].append(name)
            else:
                chores.append(repeat(f"watch {name}", partial(self._poll_local, name), seconds))
        for client, names in accounts.items():
            chores.append(repeat(f"watch {client.host}", partial(self._poll, Pulse(client), names), seconds))
        await asyncio.gather(*chores)

    def hear(self, notice: Notice) -> None:
        """Any server may get a webhook, so this asks the store whom it concerns."""
        numbers = [number for number in notice.numbers if 0 < number < 2**31]
        commits = [commit for commit in notice.commits if commit.isalnum()]
        concerned = runs.c.issue.in_(numbers) | runs.c.pull.in_(numbers) | runs.c.head.in_(commits)
        agenda.cue(self._store, runs.c.repository == notice.repository.key, concerned)
        self._on_cue()

    async def _poll(self, pulse: Pulse, names: list[str]) -> None:
        for row in self._changed_runs(pulse, names):
            if row.claim and (row.issue or row.pull):
                self._keys[row.repository].add(row.id)
                pulse.watch(row.id, self._watch_of(row))
            else:
                self._keys[row.repository].discard(row.id)
                pulse.forget(row.id)
        # Runs whose timers fall due together must not hold up the news for all.
        with reading_as("first"):
            self._cue(await pulse.poll())

    def _changed_runs(self, pulse: Pulse, names: list[str]) -> list[RunRow]:
        """Those that moved since the last poll, and every open one of a repository that has just become ours."""
        now, ours = self._store.clock.now(), self._presence.watched.intersection(names)
        for name in set(names) - ours:
            self._read_at.pop(name, None)
            for key in self._keys.pop(name, ()):
                pulse.forget(key)
        rows = []
        if new := ours - self._read_at.keys():
            rows += self._store.read(_WATCHED.where(runs.c.repository.in_(new), runs.c.claim.is_not(None)))
        if known := ours - new:
            since = min(self._read_at[name] for name in known) - _CLOCK_SLACK
            rows += [
                row for row in self._store.read(_WATCHED.where(runs.c.updated_at > since)) if row.repository in known
            ]
        self._read_at |= dict.fromkeys(ours, now)
        return rows

    def _watch_of(self, row: RunRow) -> Watch:
        base = row.base if row.state == "ready" else None
        commit = row.head if row.state == "waiting" else None
        return Watch(self._address(row.repository), row.issue, row.pull, base, commit)

    async def _poll_local(self, name: str) -> None:
        """All that can happen there is that a branch moves."""
        is_open = (runs.c.repository == name, runs.c.claim.is_not(None), runs.c.pull.is_not(None))
        query = sa.select(runs.c.id, runs.c.branch, runs.c.base, runs.c.mark).where(*is_open)
        if name in self._presence.watched and (rows := self._store.read(query)):
            listed = await git(
                "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads", cwd=Path(name)
            )
            tips = dict(line.rpartition(" ")[::2] for line in listed.split("\n"))
            marks = ((row, f"{tips.get(row.branch)}:{tips.get(row.base)}") for row in rows)
            self._cue({row.id: mark for row, mark in marks if mark != row.mark})

    def _cue(self, marks: Mapping[str, str]) -> None:
        """A pulse reports each change once, so one that cannot be stored now is kept."""
        self._unstored |= marks
        if self._unstored:
            agenda.cue_changed(self._store, self._unstored)
            self._unstored.clear()
            self._on_cue()
