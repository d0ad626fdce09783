"""Finds what must not leave the machine in the commits of a push."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from undraft.rules.secrets import Scrubber
from undraft.workspace import lfs
from undraft.workspace.git import GitError, git_stream, split_paths
from undraft.workspace.shadow import ABSENT, GITLINK, Shadow

LARGEST_NEW_FILE = 10_000_000
_CHUNK = 1 << 20
_OVERLAP = 1 << 14


@dataclass
class Content:
    size: int = 0
    secrets: dict[str, str] = field(default_factory=dict)
    """Each secret's text, and its kind."""
    lfs_object: str | None = None


@dataclass
class Outgoing:
    commits: dict[str, bytes]
    """Each commit's raw text, parents first."""
    faults: dict[tuple[str, str], str] = field(default_factory=dict)
    """Why each path and entry may not go."""
    lfs_objects: set[str] = field(default_factory=set)


@dataclass
class Scanner:
    shadow: Shadow
    public: Sequence[str]
    """Commits that the forge has."""
    scrubber: Scrubber
    copied: Collection[str]
    released: Collection[str]

    async def scan(self, head: str) -> Outgoing:
        ids = (await self.shadow.git("rev-list", "--reverse", "--topo-order", head, "--not", *self.public)).split()
        if not ids:
            return Outgoing({})
        versions = await self._new_versions(ids)
        outgoing, contents = Outgoing(dict.fromkeys(ids, b"")), dict[str, Content]()
        blobs = dict.fromkeys(entry.split()[1] for _, entry in versions if not entry.startswith(GITLINK))
        wanted = "".join(f"{name}\n" for name in (*ids, *blobs)).encode()
        async with git_stream("cat-file", "--batch", cwd=self.shadow.tree, env=self.shadow.env, input=wanted) as stream:
            for name in (*ids, *blobs):
                size = int((await stream.readline()).split()[2])
                if name in blobs:
                    contents[name] = await self._read(_chunks(stream, size))
                else:
                    outgoing.commits[name] = await stream.readexactly(size)
                await stream.readline()
        for path, entry in versions:
            content = contents.get(entry.split()[1], Content())
            stored = content.lfs_object and lfs.take(self.shadow, content.lfs_object)
            if stored:
                content.secrets |= (await self._read(_file_chunks(stored))).secrets
            if self.spell(path) not in self.released and (fault := await self._fault(path, entry, content)):
                outgoing.faults[path, entry] = fault
            elif stored:
                outgoing.lfs_objects.add(stored.name)
        return outgoing

    def spell(self, path: str) -> str:
        """A path as a person is shown it, and as they release it."""
        return self.scrubber(os.fsencode(path).decode(errors="replace"))

    async def _new_versions(self, commits: list[str]) -> list[tuple[str, str]]:
        """Each path and entry that a commit has and none of its parents has."""
        options = ("--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-commit-id", "--no-abbrev", "--no-renames")
        listed = "".join(f"{commit}\n" for commit in commits).encode()
        fields = split_paths(
            await self.shadow.git_bytes("diff-tree", *options, "--ignore-submodules=none", input=listed)
        )
        versions = []
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            parents, words = details.count(":"), details.lstrip(":").split()
            if int(words[parents]):
                versions.append((path, f"{words[parents]} {words[-2]}"))
        return list(dict.fromkeys(versions))

    async def _read(self, chunks: AsyncIterator[bytes]) -> Content:
        content, window = Content(), b""
        async for chunk in chunks:
            content.size += len(chunk)
            window = window[-_OVERLAP:] + chunk
            # Without its zero bytes, UTF-16 reads as ASCII.
            for spelling in {window, window.replace(b"\0", b"")}:
                text = spelling.decode(errors="surrogateescape")
                content.secrets |= {text[start:end]: kind for kind, start, end in self.scrubber.find(text)}
        content.lfs_object = lfs.pointed_to(window)
        return content

    async def _fault(self, path: str, entry: str, content: Content) -> str | None:
        named = next(self.scrubber.find(path), None)
        is_large = content.size > LARGEST_NEW_FILE
        if not (path in self.copied or named or is_large or content.secrets):
            return None
        before = {(await self.shadow.entries(commit, [path]))[path] for commit in self.public} - {ABSENT}
        if path in self.copied and entry not in before:
            return "it was copied from your checkout by build.copy"
        if named and not before:
            return f"its name contains {named[0]}"
        if is_large and not before and not await self._is_public_file(entry):
            return f"it is a new file of {content.size / 1e6:.1f} MB, and the limit is {LARGEST_NEW_FILE // 10**6} MB"
        # What the repository already shows, such as a key in a test fixture, is no leak.
        old = [await self.shadow.git_bytes("cat-file", "blob", each.split()[1]) for each in before if each[:2] == "10"]
        for secret, kind in content.secrets.items():
            raw = secret.encode(errors="surrogateescape")
            if not any(raw in text for text in old) and not await self._is_public_text(raw):
                return f"it contains {kind}"
        return None

    async def _is_public_file(self, entry: str) -> bool:
        return any([entry in (await self.shadow.entries(commit)).values() for commit in self.public])

    async def _is_public_text(self, text: bytes) -> bool:
        lines = b"\n".join(re.findall(rb"[^\r\n]+", text))
        try:
            await self.shadow.git("grep", "--quiet", "--all-match", "-F", "-f", "-", *self.public, "--", input=lines)
        except GitError:
            return False
        return True


async def _chunks(stream: asyncio.StreamReader, size: int) -> AsyncIterator[bytes]:
    for start in range(0, size, _CHUNK):
        yield await stream.readexactly(min(_CHUNK, size - start))


async def _file_chunks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
            await asyncio.sleep(0)
