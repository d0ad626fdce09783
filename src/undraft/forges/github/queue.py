"""The issues that ask for a run. `access.check_access` says whether one could deliver."""

from collections.abc import Container
from typing import NamedTuple

from undraft.forges.github.address import Repository
from undraft.forges.github.client import PAGE_SIZE, Client
from undraft.forges.github.people import People, named
from undraft.forges.github.replies import Json, seconds
from undraft.rules.errors import InputError, NotFoundError
from undraft.rules.pulls import Person
from undraft.rules.record import Record

_RESCAN_PER_PAGE = 30
"""Seconds between two readings of a long queue's every page, for each page that it has."""
_TRIES_AT_ONCE = 3


class Labelled(Record):
    """An open issue that has the trigger label."""

    number: int
    url: str
    title: str
    labeller: Person
    """Who applied the label last. An issue template applies it in the name of whoever opened the issue."""
    labelled_at: float
    """In whole seconds on GitHub's clock, for `Issue.edits_since`. A later value means it was labelled again."""
    is_blocked: bool = False
    blockers: tuple[str, ...] = ()
    """Links to the open issues that block it, less those that we may not see."""

    @property
    def is_trusted(self) -> bool:
        return self.labeller.is_trusted


class _Miss(NamedTuple):
    entry: Json
    times: int
    retry_at: float


class Queue:
    """One repository's labelled issues. Keep it across polls. Calls raise as those of a `Forge` do."""

    def __init__(self, client: Client, repository: Repository, label: str) -> None:
        if not label.strip() or "," in label:
            raise InputError(f"GitHub cannot list issues by the label {label!r}. Choose a name with no comma in it.")
        self._client, self._label = client, label
        self._path = f"/repos/{repository.slug}/issues"
        self._people = People(client, repository)
        self._listed: dict[int, Json] = {}
        self._described: dict[int, tuple[Json, Labelled]] = {}
        self._rescan_at = float("-inf")
        self._misses: dict[int, _Miss] = {}

    @property
    def unvouched(self) -> set[str]:
        """Links to the issues whose history, after time to catch up, still does not show who labelled them."""
        return {miss.entry["url"] for miss in self._misses.values() if miss.times >= _TRIES_AT_ONCE}

    async def labelled(self, skip: Container[int] = ()) -> list[Labelled]:
        """The open issues with the label, longest waiting first, untrusted and blocked ones too. No pull requests.

        While nothing changes this is one free request. Each new or changed issue takes one or two more, so pass in
        `skip` the numbers that have an open run. Past 100 issues, one that is closed, unlabelled or unblocked may be
        shown as it was for 30 seconds a page. So call `confirm` before starting a run.
        """
        await self._list()
        self._described = {number: known for number, known in self._described.items() if number in self._listed}
        self._misses = {number: miss for number, miss in self._misses.items() if miss.entry == self._listed.get(number)}
        found = []
        for number, entry in list(self._listed.items()):
            if entry["is_pull"] or number in skip:
                continue
            known = self._described.get(number)
            if issue := known[1] if known and known[0] == entry else await self._describe_if_due(entry):
                found.append(issue)
        return sorted(found, key=lambda issue: (issue.labelled_at, issue.number))

    async def confirm(self, number: int) -> Labelled | None:
        """The issue as it is now, or None once it is closed, unlabelled, transferred or deleted."""
        try:
            shown = await self._client.get(f"{self._path}/{number}")
        except NotFoundError:
            shown = None
        is_here = shown and shown["html_url"].lower().endswith(f"{self._path.removeprefix('/repos')}/{number}".lower())
        if is_here and shown["state"] == "open" and any(map(self._is_trigger, shown["labels"])):
            return await self._describe(_entry(shown))
        self._listed.pop(number, None)
        return None

    async def _list(self) -> None:
        """Whatever is labelled moves to the first page, so a long queue's other pages are seldom needed."""
        page = await self._client.get(self._path, labels=self._label, sort="updated", per_page=PAGE_SIZE)
        recent = {shown["number"]: _entry(shown) for shown in page}
        now = self._client.clock.monotonic()
        if len(page) < PAGE_SIZE:
            self._listed = recent
            return
        last = recent[page[-1]["number"]]
        if now >= self._rescan_at or self._listed.get(last["number"]) != last:
            # In this order, a comment cannot move an issue to a page that was read already.
            whole = await self._client.pages(
                self._path, keep=_entry, labels=self._label, sort="created", direction="asc"
            )
            self._listed = {entry["number"]: entry for entry in whole}
            self._rescan_at = now + _RESCAN_PER_PAGE * (len(whole) // PAGE_SIZE + 1)
        else:
            older = {number: entry for number, entry in self._listed.items() if entry["updated"] <= last["updated"]}
            self._listed = older | recent

    async def _describe_if_due(self, entry: Json) -> Labelled | None:
        """A history that lags soon catches up. That of a renamed label never does, and must not use up the polls."""
        number, now = entry["number"], self._client.clock.monotonic()
        if (miss := self._misses.get(number)) and now < miss.retry_at:
            return None
        if issue := await self._describe(entry):
            self._misses.pop(number, None)
        else:
            times = miss.times + 1 if miss else 1
            rest = 0 if times < _TRIES_AT_ONCE else 15 * 2 ** min(times - _TRIES_AT_ONCE, 6)
            self._misses[number] = _Miss(entry, times, now + rest)
        return issue

    async def _describe(self, entry: Json) -> Labelled | None:
        path = f"{self._path}/{entry['number']}"
        try:
            events = await self._client.pages(f"{path}/events")
            blockers = await self._client.pages(f"{path}/dependencies/blocked_by") if entry["open_blockers"] else []
        except NotFoundError:
            return None
        changes = [event for event in events if self._is_trigger(event.get("label"))]
        # The events may lag the list, and an earlier labeller must not vouch for a later one.
        if not changes or changes[-1]["event"] != "labeled":
            return None
        actor = changes[-1]["actor"]
        issue = Labelled(
            number=entry["number"],
            url=entry["url"],
            title=entry["title"],
            labeller=await self._people.confirmed(actor | {"__typename": actor["type"]}) if actor else named(None),
            labelled_at=seconds(changes[-1]["created_at"]),
            is_blocked=bool(entry["open_blockers"]),
            blockers=tuple(blocker["html_url"] for blocker in blockers if blocker["state"] == "open"),
        )
        self._described[issue.number] = entry, issue
        return issue

    def _is_trigger(self, label: Json | None) -> bool:
        return label is not None and label["name"].casefold() == self._label.casefold()


def _entry(shown: Json) -> Json:
    return {
        "number": shown["number"],
        "url": shown["html_url"],
        "title": shown["title"],
        "updated": shown["updated_at"],
        "is_pull": "pull_request" in shown,
        # An Enterprise Server may have no dependencies.
        "open_blockers": (shown.get("issue_dependencies_summary") or {}).get("blocked_by", 0),
    }
