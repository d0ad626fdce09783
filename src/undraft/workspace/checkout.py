import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from undraft.rules.errors import InputError
from undraft.rules.identity import Identity
from undraft.workspace.git import GitError, git_bytes, git_or_none, split_paths, users_settings


@dataclass(frozen=True)
class Checkout:
    """The user's own checkout, read with their own git settings and never written."""

    root: Path

    @classmethod
    async def find(cls, folder: Path) -> Self | None:
        try:
            root = await git_bytes("rev-parse", "--show-toplevel", cwd=folder, env=users_settings())
        except GitError as error:
            if "safe.directory" in str(error):
                raise InputError(str(error)) from None
            return None
        return cls(Path(os.fsdecode(root.removesuffix(b"\n"))))

    async def origin_url(self) -> str | None:
        written = await self._ask("config", "--get", "remote.origin.url")
        if written is None or "://" in written or "@" in written:
            return written
        # A shorthand such as `gh:owner/name` means something only after the user's `insteadOf` rules.
        return await self._ask("remote", "get-url", "origin")

    async def branch(self) -> str | None:
        return await self._ask("branch", "--show-current")

    async def head(self) -> str | None:
        return await self._ask("rev-parse", "--verify", "--quiet", "HEAD^{commit}")

    async def is_dirty(self) -> bool:
        return bool(await self._minding_ignores("status", "--porcelain"))

    async def files(self, path: str) -> list[str]:
        """Those at or below `path` that git tracks, or would."""
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f":(literal){path}")
        return split_paths(await self._minding_ignores(*listing))

    async def tracked_files(self, path: str = ".") -> list[str]:
        listing = ("ls-files", "-z", "--", f":(literal){path}")
        return split_paths(await git_bytes(*listing, cwd=self.root, env=users_settings()))

    async def ignores(self, path: str) -> bool:
        return (self.root / path).is_file() and path not in await self.files(path)

    async def fork_from(self, commit: str, mirror: Path) -> str | None:
        """The newest commit that HEAD shares with one that perhaps only the mirror has."""
        quoted = json.dumps(str(mirror / "objects"), ensure_ascii=False)
        env = {**users_settings(), "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted}
        return await git_or_none("merge-base", "HEAD", commit, cwd=self.root, env=env)

    async def _minding_ignores(self, *args: str) -> bytes:
        # Git's default ignore file is named again here, because our own settings switch it off.
        default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "git" / "ignore"
        scoped = await self._ask("config", "--show-scope", "--get-all", "core.excludesFile") or ""
        chosen = [line.partition("\t")[2] for line in scoped.splitlines() if not line.startswith("command")]
        ignore = f"core.excludesFile={chosen[-1] if chosen else default}"
        return await git_bytes("-c", ignore, *args, cwd=self.root, env=users_settings())

    async def identity(self) -> Identity | None:
        listed = await self._ask("config", "--get-regexp", r"^user\.(name|email)$") or ""
        settings = dict(line.partition(" ")[::2] for line in listed.splitlines())
        name = os.environ.get("GIT_AUTHOR_NAME") or settings.get("user.name")
        email = os.environ.get("GIT_AUTHOR_EMAIL") or settings.get("user.email")
        return Identity(name=name, email=email) if name and email else None

    async def _ask(self, *args: str) -> str | None:
        return await git_or_none(*args, cwd=self.root, env=users_settings()) or None
