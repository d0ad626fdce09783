"""The base branch's files, which say how a change is reviewed."""

import os
import posixpath
from dataclasses import dataclass
from typing import Self

from undraft.workspace.git import split_paths
from undraft.workspace.mirror import Mirror

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINK_HOPS = 5


@dataclass(frozen=True)
class Base:
    """Listed once, so that asking for a file that is not there costs nothing."""

    mirror: Mirror
    commit: str
    modes: dict[str, str]

    @classmethod
    async def list(cls, mirror: Mirror, commit: str) -> Self:
        entries = split_paths(await mirror.git_bytes("ls-tree", "-rz", commit))
        return cls(
            mirror, commit, {entry.partition("\t")[2]: entry[:6] for entry in entries if entry[:6] != _SUBMODULE}
        )

    def is_link(self, path: str) -> bool:
        return self.modes.get(path) == _LINK

    async def read(self, path: str) -> bytes | None:
        """A link is followed as long as it stays in the repository."""
        for _ in range(_MAX_LINK_HOPS):
            content = await self.mirror.read_file(self.commit, path) if path in self.modes else None
            if content is None or not self.is_link(path):
                return content
            path = beside(path, os.fsdecode(content))
        return None


def beside(path: str, relative: str) -> str:
    """What a relative name means in the file at `path`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
