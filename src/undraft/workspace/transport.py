"""Reaches a remote with git, and tells an outage from a refusal."""

import re
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from undraft.rules.errors import InputError, NotFoundError, OutageError, RefusedError
from undraft.workspace.git import SETTINGS, GitError, Remote, git_or_none, users_settings, with_settings

Result = TypeVar("Result")

_NETWORK_SETTINGS = r"^http\.(.*\.)?(proxy[a-z]*|ssl[a-z]*|schannel[a-z]*|pinnedpubkey|version|postbuffer)$"
_REJECTED_TOKEN = re.compile(
    r"could not read (Username|Password)|Authentication failed|error: 401|HTTP 401|credentials for \S+ not found"
)
_HICCUP = re.compile(r"returned error: 50[234]|transfer closed|Connection reset|Empty reply")
_OUTAGE = re.compile(
    r"(error:|HTTP|response) (5\d\d|429|408)|Could not resolve|(Failed|Couldn't|Could not) (to )?connect|timed out"
    r"|Connection (refused|reset)|Empty reply|(Recv|Send) failure|too slow|transfer closed|early EOF|hung up|RPC failed"
    r"|unexpected disconnect|unreachable|non-properly terminated|SSL_(read|connect)|handshake|not closed cleanly"
    r"|Internal Server Error|Server error|dial tcp|bytes of (body|length header)|expected flush|rate limit",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"(error:|HTTP) 4(?!29|08)\d\d|certificate")
_ABSENT = re.compile(
    r"repository .*not found|does not appear to be a git repository|couldn't find remote ref|not our ref"
)


class Transport:
    def __init__(self, remote: Callable[[], Awaitable[Remote]], host: str) -> None:
        self.host = host
        self._remote = remote
        self._network_settings: dict[str, str] | None = None

    async def remote(self) -> Remote:
        """The remote, with all that git and Git LFS need in its environment."""
        remote = await self._remote()
        if remote.is_local:
            # The user may never have downloaded some LFS files. Those stay pointers, as in their checkout.
            lfs = Path(remote.url.removeprefix("file://")).absolute().as_uri()
            settings = {"lfs.skipDownloadErrors": "true"}
        else:
            lfs = f"{remote.url.rstrip('/').removesuffix('.git')}.git/info/lfs"
            settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120", **await self._users_network_settings()}
        # Naming the LFS server outranks any `.lfsconfig` in the working tree.
        settings |= {"remote.origin.url": lfs if remote.is_local else remote.url, "lfs.url": lfs, "lfs.pushurl": lfs}
        return Remote(remote.url, with_settings(remote.env, settings))

    async def reach(self, talk: Callable[[Remote], Awaitable[Result]]) -> Result:
        """Run git commands that use the remote, once more after a hiccup or with a fresh token."""
        try:
            try:
                return await talk(await self.remote())
            except GitError as error:
                if not (_REJECTED_TOKEN.search(str(error)) or _HICCUP.search(str(error))):
                    raise
                return await talk(await self.remote())
        except GitError as error:
            raise self._explain(error) from None

    def _explain(self, error: GitError) -> Exception:
        said = str(error)
        if re.search(r"git-lfs.*not found|'lfs' is not a git command", said):
            return InputError("This repository uses Git LFS, but git-lfs is not on PATH. Install it.")
        if re.search(r"(?i)smudge filter lfs failed|error downloading object", said) and not _OUTAGE.search(said):
            return RefusedError(
                f"Git LFS could not download a file from {self.host}. See that `git lfs fetch` works in your checkout."
            )
        if "promisor remote" in said:
            return InputError(
                "The local forge needs the whole repository, but this is a partial clone. "
                "Run `git fetch --refetch --no-filter`."
            )
        if "mismatched algorithms" in said:
            return InputError("This repository uses SHA-256 objects. Undraft works only with git's default, SHA-1.")
        if _REJECTED_TOKEN.search(said):
            return RefusedError(f"{self.host} rejected the token. Set GH_TOKEN or run `gh auth login`.")
        if _ABSENT.search(said):
            return NotFoundError(f"{self.host} has no such repository or commit, or the token cannot see it: {said}")
        if _REFUSAL.search(said):
            return RefusedError(f"{self.host} could not be used: {said}")
        if _OUTAGE.search(said):
            return OutageError(f"{self.host} cannot be reached: {said}", cause=self.host)
        return error

    async def _users_network_settings(self) -> dict[str, str]:
        if self._network_settings is None:
            listed = await git_or_none("config", "--get-regexp", _NETWORK_SETTINGS, cwd=Path("/"), env=users_settings())
            pairs = (line.partition(" ") for line in (listed or "").splitlines())
            self._network_settings = {key: value if space else "true" for key, space, value in pairs}
        return self._network_settings


def far_end(remote: Remote, service: str) -> list[str]:
    """Options that keep `upload-pack` or `receive-pack` from running or moving anything in the user's checkout."""
    if not remote.is_local:
        return []
    settings = (*SETTINGS, "safe.directory=*", "receive.denyCurrentBranch=refuse", "receive.autoGc=false")
    return [f"--{service}={shlex.join(['git', *(word for each in settings for word in ('-c', each)), service])}"]
