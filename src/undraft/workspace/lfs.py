"""The files that Git LFS keeps outside git."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from undraft.workspace import files
from undraft.workspace.git import Remote
from undraft.workspace.shadow import Shadow

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")


def pointed_to(content: bytes) -> str | None:
    return found[1].decode() if (found := _POINTER.fullmatch(content)) else None


def take(shadow: Shadow, name: str) -> Path | None:
    """The shadow's copy of an object. None for one that was not made in this workspace."""
    path = f"lfs/objects/{name[:2]}/{name[2:4]}/{name}"
    if not (shadow.path / path).exists() and files.is_plain(shadow.tree, f".git/{path}"):
        with (shadow.tree / ".git" / path).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == name:
                files.write(shadow.path, path, shadow.tree / ".git" / path)
    return shadow.path / path if (shadow.path / path).exists() else None


def cache(shadow: Shadow) -> None:
    """Give the mirror what a fresh checkout downloaded. Git LFS finds it there through the alternates."""
    for path in files.plain_files(shadow.path, "lfs/objects"):
        (shadow.mirror.path / path).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (shadow.mirror.path / path).hardlink_to(shadow.path / path)


async def upload(shadow: Shadow, remote: Remote, names: Collection[str]) -> None:
    ordered = sorted(names)
    for start in range(0, len(ordered), 500):
        await shadow.git("lfs", "push", "--object-id", "origin", *ordered[start : start + 500], env=remote.env)
