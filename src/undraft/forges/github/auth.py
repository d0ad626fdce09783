import asyncio
import os
import re
import subprocess

from undraft.forges.github.address import Repository, is_enterprise_server
from undraft.forges.github.app import App, AppClient
from undraft.forges.github.client import Client
from undraft.rules.errors import InputError, OutageError
from undraft.rules.secrets import Scrubber

_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", *_VARIABLES)
"""Where an Enterprise Server has a token of its own, GH_TOKEN is the one for github.com, as it is to gh."""
_GH_TIMEOUT = 30
"""Seconds. gh may be waiting for a keyring that nobody unlocks."""


class Clients:
    """One client, and so one request budget, for each account: a host's token, or an App's installation."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._clients: dict[tuple[str, str], Client] = {}
        self._lock = asyncio.Lock()

    async def of(self, repository: Repository) -> Client:
        """Repositories that share an account get the same object. Raises as `connect` does."""
        account = repository.host, repository.owner.lower() if App.from_environment() else ""
        async with self._lock:
            if account not in self._clients:
                self._clients[account] = await connect(repository.host, self._scrubber, repository.owner)
            return self._clients[account]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()


async def connect(host: str, scrubber: Scrubber, owner: str | None = None) -> Client:
    """A client that is signed in as the App, where one is set, or else as the user's own tools are.

    Only an App needs `owner`, and only one with several installations. Raises `InputError` when there is no login.
    """

    async def find_token(had_one: bool) -> str:
        if token := _token_from_environment(host) or await asyncio.to_thread(_token_from_gh, host):
            scrubber.add(token)
            return token
        message = f"There is no token for {host}. Run `gh auth login --hostname {host}`, or set GH_TOKEN."
        # A login that lapses under a run pauses it; one that was never there stops it from starting.
        raise OutageError(message, cause=host) if had_one else InputError(message)

    app = App.from_environment()
    client = AppClient(host, owner, app, scrubber) if app else Client(host, find_token)
    try:
        await client.token()
    except BaseException:
        await client.aclose()
        raise
    return client


async def token_for_git(client: Client, repository: Repository) -> str:
    """The client never hears of git's rejections, so the token that it holds may be dead."""
    if isinstance(client, AppClient):
        # A free read replaces a revoked token, where making one for each fetch would pile up secrets.
        await client.get(f"/repos/{repository.slug}")
        return await client.token()
    return await client.token(rejected=await client.token())


def _token_from_environment(host: str) -> str | None:
    for name in _SERVER_VARIABLES if is_enterprise_server(host) else _VARIABLES:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise InputError(f"{name} holds a space or a character that no token has. Set it to the token alone.")
            return token
    return None


def _token_from_gh(host: str) -> str | None:
    command = ["gh", "auth", "token", f"--hostname={host}"]
    try:
        reply = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_GH_TIMEOUT)
    except (OSError, subprocess.SubprocessError):
        return None
    return reply.stdout.decode().strip()
