"""Checks submodules out, each with a mirror and a shadow of its own, since the agent has no credentials to."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from undraft.rules.errors import RefusedError, UndraftError
from undraft.workspace import files
from undraft.workspace.clone import Clone
from undraft.workspace.git import GitError, Remote, split_paths
from undraft.workspace.mirror import Mirror
from undraft.workspace.shadow import GITLINK, Shadow

_SSH = re.compile(r"(?:ssh|git)://(?:[^@/]+@)?([\w.-]+)(?::\d+)?/(.+)|(?:[^@/]+@)?([\w.-]+):(?!//)/?(.+)")


@dataclass(frozen=True)
class _Submodule:
    parent: Shadow
    path: str
    url: str

    @property
    def shadow(self) -> Shadow:
        parent = self.parent
        host = urlsplit(self.url).netloc or parent.mirror.transport.host
        mirror = Mirror(parent.mirror.path / "modules" / _name(self.url), self._remote, host)
        return Shadow(parent.path / "modules" / _name(self.path), parent.tree / self.path, mirror, parent.identity)

    @property
    def commit(self) -> str:
        """What we checked out, if anything."""
        return files.read_text(self.shadow.path, "checked-out")

    @property
    def head(self) -> str:
        return Clone(self.shadow).resolve("HEAD") or self.commit

    async def is_on_its_forge(self, commit: str) -> bool:
        with suppress(RefusedError):
            return await self.shadow.mirror.fetch_commit(commit)
        return False

    async def _remote(self) -> Remote:
        # The token in this environment is bound to the forge's host.
        return Remote(self.url, (await self.parent.mirror.transport.remote()).env)


async def update(shadow: Shadow, trusted: str) -> None:
    """Follow the index. Addresses come from the `trusted` commit; a submodule that we may not read stays empty."""
    if not files.is_plain(shadow.tree, ".gitmodules") or not (urls := await _declared(shadow, trusted)):
        return
    remote = await shadow.mirror.transport.remote()
    for line in split_paths(
        await shadow.git_bytes("ls-files", "-z", "--stage", "--", *map(":(literal){}".format, urls))
    ):
        details, _, path = line.partition("\t")
        mode, commit, _ = details.split()
        if mode == GITLINK and path in urls and files.is_folder(shadow.tree, path):
            submodule = _Submodule(shadow, path, _address(remote, path, urls[path]))
            files.write(shadow.path, f"modules/{_name(path)}/about", json.dumps([path, submodule.url]))
            if submodule.url and commit != submodule.commit and await submodule.is_on_its_forge(commit):
                await _check_out(submodule, commit)


async def moved(shadow: Shadow) -> dict[str, str]:
    """The entries of the submodules that the agent put on another published commit."""
    entries = {}
    for submodule in _present(shadow):
        # Saving the work must not wait for the submodule's forge.
        with suppress(UndraftError):
            if (
                submodule.commit
                and submodule.head != submodule.commit
                and await submodule.is_on_its_forge(submodule.head)
            ):
                entries[submodule.path] = f"{GITLINK} {submodule.head}"
    return entries


async def hold_work(shadow: Shadow) -> bool:
    """Whether a submodule has changes. We push to one repository, so they exist nowhere else."""
    return any([await _holds_work(submodule) for submodule in _present(shadow)])


async def _holds_work(submodule: _Submodule) -> bool:
    shadow = submodule.shadow
    if not submodule.commit:
        return any(shadow.tree.iterdir()) and not (shadow.tree / ".git").exists()
    shadow.refresh()
    head = submodule.head
    if head != submodule.commit and not await shadow.mirror.has(head):
        return True
    return bool(await shadow.snapshot(head)) or await hold_work(shadow)


async def _check_out(submodule: _Submodule, commit: str) -> None:
    shadow = submodule.shadow
    if submodule.commit and await _holds_work(submodule):
        return
    shadow.initialise(commit)
    files.remove(shadow.path / "checked-out")
    await shadow.check_out(commit)
    Clone(shadow).show(commit, None, {})
    await update(shadow, commit)
    files.write(shadow.path, "checked-out", commit)


def _present(shadow: Shadow) -> Iterator[_Submodule]:
    for about in sorted(shadow.path.glob("modules/*/about")):
        path, url = json.loads(about.read_bytes())
        if files.is_folder(shadow.tree, path):
            yield _Submodule(shadow, path, url)


async def _declared(shadow: Shadow, commit: str) -> dict[str, str]:
    """Each submodule's path and address."""
    try:
        listed = await shadow.git_bytes("config", "-z", "--no-includes", "--blob", f"{commit}:.gitmodules", "--list")
    except GitError:
        return {}
    settings = dict(line.partition("\n")[::2] for line in split_paths(listed))
    names = [key.removesuffix(".path") for key, path in settings.items() if key.endswith(".path") and path]
    wanted = [name for name in names if settings.get(f"{name}.update") != "none"]
    return {settings[f"{name}.path"].rstrip("/"): settings.get(f"{name}.url", "") for name in wanted}


def _address(remote: Remote, path: str, url: str) -> str:
    """Where to fetch a submodule from, or nothing."""
    if remote.is_local:
        return str(Path(remote.url, path)) if Path(remote.url, path, ".git").exists() else ""
    if url.startswith(("./", "../")):
        return urljoin(f"{remote.url}/", url)
    if found := _SSH.fullmatch(url):
        host, name = filter(None, found.groups())
        return urljoin(remote.url, f"/{name}") if host == urlsplit(remote.url).hostname else f"https://{host}/{name}"
    return "" if Remote(url).is_local else url


def _name(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
