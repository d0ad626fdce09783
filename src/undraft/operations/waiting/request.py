"""What `undraft wait` and `run_wait` were asked, checked before anything starts."""

import re
from pathlib import Path
from typing import Self

from undraft.forges.github.address import Repository, parse_origin, parse_reference, parse_repository
from undraft.operations.places import origin_on_github
from undraft.rules.durations import parse_duration
from undraft.rules.errors import InputError
from undraft.rules.record import Record
from undraft.rules.text import plain
from undraft.workspace.checkout import Checkout

_LONGEST_DESCRIPTION = 200
_LONGEST_WAIT = 7 * 86_400
_RUN_LINK = re.compile(r"(https?://[^/]+/[^/]+/[^/]+)/actions/runs/([0-9]{1,19})(?:[/?#].*)?")


class WaitRequest(Record):
    repository: Repository
    pr: int | None
    run: int | None
    sha: str | None
    description: str
    flags: dict[str, str]
    """The `[ci]` settings that were given, as they were written."""
    fail_fast: bool

    @classmethod
    async def check(
        cls,
        repo: str | None = None,
        *,
        pr: int | None = None,
        run: int | None = None,
        sha: str | None = None,
        timeout: str | None = None,
        grace: str | None = None,
        description: str | None = None,
        fail_fast: bool = True,
    ) -> Self:
        """What is left out comes from the checkout around the current folder."""
        repository, pr, run = _as_pasted(repo.strip(), pr, run) if repo is not None else (None, pr, run)
        _check_target(pr, run, sha)
        durations = {"timeout": timeout, "grace": grace}
        flags = {name: _duration(name, text) for name, text in durations.items() if text is not None}
        if description is not None and not (plain(description) and len(description) <= _LONGEST_DESCRIPTION):
            raise InputError(f"The description must have 1 to {_LONGEST_DESCRIPTION} characters.")
        repository = repository or await _origin()
        if pr is None and run is None:
            sha = sha or await _head()
        sha = sha and sha.strip().lower()
        usual = (
            f"Actions run {run} in {repository.slug}"
            if run
            else f"checks of {repository.slug}" + (f"#{pr}" if pr else f"@{(sha or '')[:7]}")
        )
        return cls(
            repository=repository,
            pr=pr,
            run=run,
            sha=sha,
            description=plain(description or usual),
            flags=flags,
            fail_fast=fail_fast,
        )


def _as_pasted(text: str, pr: int | None, run: int | None) -> tuple[Repository | None, int | None, int | None]:
    """People give `12` or `owner/repo#12`, or paste the link of a pull request or an Actions run."""
    if (link := _RUN_LINK.fullmatch(text)) and (repository := parse_origin(link[1])):
        if run not in (None, int(link[2])):
            raise InputError(f"{text} and run {run} name two Actions runs. Give one.")
        return repository, pr, int(link[2])
    bare = re.fullmatch(r"#?([0-9]{1,10})", text)
    repository, number = (None, int(bare[1])) if bare else parse_reference(text) or (parse_repository(text), pr)
    if pr not in (None, number):
        raise InputError(f"{text} and pr {pr} name two pull requests. Give one.")
    return repository, number, run


def _check_target(pr: int | None, run: int | None, sha: str | None) -> None:
    if pr is not None and run is not None:
        raise InputError("Give either pr or run, not both.")
    if sha is not None and run is not None:
        raise InputError("An Actions run has its own commit. Give sha with pr, or alone.")
    if pr is not None and not 0 < pr < 2**31:
        raise InputError("pr must be a pull request's number, such as 12.")
    if run is not None and not 0 < run < 2**63:
        raise InputError("run must be an Actions run's id: the number after /actions/runs/ in its link.")
    if sha is not None and not re.fullmatch(r"[0-9a-fA-F]{7,40}", sha.strip()):
        raise InputError("sha must be 7 to 40 hexadecimal digits. `git rev-parse HEAD` prints it.")


def _duration(name: str, text: str) -> str:
    try:
        seconds = parse_duration(text[:100])
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if seconds > _LONGEST_WAIT or (name == "timeout" and not seconds):
        raise InputError(f"{name} must be {'more than 0 and ' if name == 'timeout' else ''}at most 168h.")
    return text


async def _origin() -> Repository:
    checkout = await Checkout.find(Path.cwd())
    if checkout and (repository := await origin_on_github(checkout)):
        return repository
    raise InputError("This folder is not a checkout whose origin is on GitHub. Name the repository, as OWNER/REPO.")


async def _head() -> str:
    checkout = await Checkout.find(Path.cwd())
    if checkout and (head := await checkout.head()):
        return head
    raise InputError("This folder is not a checkout with a commit to wait for. Give pr, run or sha.")
