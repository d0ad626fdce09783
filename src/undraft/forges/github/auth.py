import asyncio
import os
import re
import subprocess

from undraft.forges.github.client import Client
from undraft.rules.errors import InputError, OutageError
from undraft.rules.secrets import Scrubber

_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_GH_TIMEOUT = 30
"""Seconds. gh may be waiting for a keyring that nobody unlocks."""


async def connect(host: str, scrubber: Scrubber) -> Client:
    """A client that is signed in as the user's own tools are. It has sent nothing yet."""

    async def find_token(had_one: bool) -> str:
        if token := _token_from_environment() or await asyncio.to_thread(_token_from_gh, host):
            scrubber.add(token)
            return token
        message = f"There is no token for {host}. Run `gh auth login --hostname {host}`, or set GH_TOKEN."
        # A login that lapses under a run pauses it; one that was never there stops it from starting.
        raise OutageError(message, cause=host) if had_one else InputError(message)

    client = Client(host, find_token)
    await client.token()
    return client


def _token_from_environment() -> str | None:
    for name in _VARIABLES:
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
