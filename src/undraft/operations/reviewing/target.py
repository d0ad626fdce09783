"""From what a person typed after `undraft review` to a pull request, and to the ticket that it is held to."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from undraft.engine.connections import Connections, repository_of
from undraft.forges.forge import Forge
from undraft.forges.github.address import parse_reference
from undraft.operations.places import place_of
from undraft.rules.errors import InputError, NotFoundError, RefusedError
from undraft.rules.pulls import HEAD_LAG_SECONDS, PullRequest
from undraft.rules.text import clip
from undraft.rules.tickets import MAX_TICKET_CHARACTERS, Place, Ticket, visible
from undraft.workspace.checkout import Checkout

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(\S{0,300}[#/]\d+)\b", re.IGNORECASE)
_MAX_ISSUES = 3
_USUAL_BASES = ("main", "master")


@dataclass(frozen=True)
class Target:
    place: Place
    forge: Forge
    pull: PullRequest

    @property
    def is_opened(self) -> bool:
        """A local branch has no pull request until its first review is posted."""
        return self.pull.number > 0

    async def ticket(self) -> str:
        """The pull request's own words, then those of the issues that it closes."""
        body = visible(self.pull.body)
        texts = [f"# {self.pull.title}", body]
        for number in list(dict.fromkeys(self._closed_by(body)))[:_MAX_ISSUES]:
            # Anyone can write a number that names nothing, or an issue too long to be a ticket.
            with suppress(RefusedError, InputError):
                issue = Ticket.from_issue(self.place.name, await self.forge.issue(number))
                texts.append(f"It closes issue {number}:\n\n{issue.text}")
        return clip("\n\n".join(filter(None, texts)), MAX_TICKET_CHARACTERS)

    def _closed_by(self, body: str) -> Iterator[int]:
        for name in _CLOSES.findall(body):
            with suppress(InputError):  # A link to another host.
                repository, number = parse_reference(name) or (None, 0)
                if number and (not repository or repository.key == self.place.repository):
                    yield number


async def find_target(connections: Connections, text: str, folder: Path, *, local: bool, base: str | None) -> Target:
    repository, number = parse_reference(text.strip()) or (None, None)
    if repository and local:
        raise InputError(f"{text} is on GitHub. Leave out --local, or give a branch.")
    place = Place(forge="github", repository=repository.key) if repository else await _place_around(folder, local)
    forge = await connections.forge(place)
    try:
        pull = await forge.pull(number) if number else await _pull_from(text, place, connections, base)
    except NotFoundError as error:
        raise InputError(str(error)) from None
    if pull.state != "open":
        raise InputError(f"{pull.url} is {pull.state}. Only an open pull request can be reviewed.")
    if base and base != pull.base:
        raise InputError(f"{pull.url} has the base {pull.base}, not {base}. Leave out --base.")
    target = Target(place, forge, pull)
    return await _once_caught_up(connections, target) if place.forge == "github" else target


async def newest_head(connections: Connections, target: Target) -> str:
    """The branch's tip where that can be seen, since a pull request's head lags a push."""
    if target.place.forge == "local":
        branch = target.pull.branch
        return (await connections.mirror(target.place, target.forge).fetch(branch))[branch] or target.pull.head
    from undraft.forges.github.ci.heads import HeadReader

    heads = HeadReader(await connections.client(target.place), repository_of(target.place))
    return await heads.newest(await heads.pull(target.pull.number))


async def _once_caught_up(connections: Connections, target: Target) -> Target:
    for _ in range(HEAD_LAG_SECONDS):
        if (tip := await newest_head(connections, target)) == target.pull.head:
            return target
        await asyncio.sleep(1)
        target = replace(target, pull=await target.forge.pull(target.pull.number))
    raise RefusedError(f"{target.pull.url} does not show its branch's newest commit, {tip[:7]}, yet. Run this again.")


async def _place_around(folder: Path, local: bool) -> Place:
    if checkout := await Checkout.find(folder):
        return await place_of(checkout, local=local)
    raise InputError(
        f"{folder} is not inside a git repository. Name the pull request as OWNER/REPO#42, or by its link."
    )


async def _pull_from(branch: str, place: Place, connections: Connections, base: str | None) -> PullRequest:
    forge = await connections.forge(place)
    if found := [pull for pull in await forge.pulls_from(branch) if pull.state == "open"]:
        return found[0]
    if place.forge == "github":
        raise InputError(
            f"{place.name} has no open pull request from a branch {branch!r}. Give a pull request's number or link, "
            "or pass --local to review a branch of this checkout."
        )
    mirror = connections.mirror(place, forge)
    usual = [name for name, tip in (await mirror.fetch(*_USUAL_BASES)).items() if tip]
    base = base or next(iter(usual), None) or await forge.default_branch()
    if base == branch:
        raise InputError(f"{branch} cannot be its own base. Name the branch that it will be merged into with --base.")
    tips = await mirror.fetch(branch, base)
    head, base_tip = tips[branch], tips[base]
    if not head or not base_tip:
        raise InputError(f"{place.name} has no branch {base if head else branch}. `git branch` lists them.")
    if await mirror.is_ancestor(head, base_tip):
        raise InputError(f"{branch} has no commit that {base} lacks, so there is nothing to review.")
    messages = await mirror.git("log", "--reverse", "--no-merges", "--format=%B", f"{base_tip}..{head}", "--")
    return PullRequest(number=0, url=branch, title=branch, body=messages, branch=branch, base=base, head=head)
