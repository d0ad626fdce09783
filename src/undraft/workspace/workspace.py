"""A run's own clone. Every operation is safe to repeat after a kill. docs/workspaces.md states the rules."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from undraft.rules.errors import InputError, RefusedError
from undraft.rules.identity import UNDRAFT, Identity
from undraft.rules.secrets import Scrubber, Withheld
from undraft.workspace import copies, files, gather, lfs, submodules
from undraft.workspace.clone import Clone
from undraft.workspace.git import locked, split_paths
from undraft.workspace.mirror import Mirror, changed_paths
from undraft.workspace.position import Position
from undraft.workspace.push import BranchMovedError, send
from undraft.workspace.rewrite import rewrite
from undraft.workspace.scan import Scanner
from undraft.workspace.shadow import ABSENT, Shadow
from undraft.workspace.state import FILE, State

__all__ = ["BranchMovedError", "Pushed", "Workspace"]


@dataclass(frozen=True)
class Pushed:
    head: str
    withheld: tuple[Withheld, ...] = ()


class Workspace:
    def __init__(self, root: Path, mirror: Mirror, branch: str, identity: Identity | None) -> None:
        self.root = root.absolute()
        self.tree = self.root / "tree"
        self.scratch = self.root / "scratch"
        self._mirror = mirror
        self._branch = branch
        self._shadow = Shadow(self.root / "git", self.tree, mirror, identity or UNDRAFT)
        self._clone = Clone(self._shadow)

    @property
    def readable(self) -> tuple[Path, ...]:
        """What git in the tree borrows its objects from."""
        return self._shadow.path, self._mirror.path

    @property
    def exists(self) -> bool:
        return (self.root / FILE).exists() and self.tree.is_dir()

    async def create(self, start_commit: str, base_branch: str) -> None:
        """`start_commit` must be in the mirror. A workspace that exists is left as it is."""
        self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
        async with locked(self.root / "lock"):
            if self.exists:
                return
            await self._clear()
            self.scratch.mkdir()
            self._shadow.initialise(start_commit)
            await self._shadow.check_out(start_commit)
            position = self._position(State(base_branch, head=start_commit, published=start_commit))
            base = position.base_tip() or start_commit
            position.show({f"refs/heads/{base_branch}": base} if base_branch else {})
            self._ignore(copies.litter_rules(self.tree))
            lfs.cache(self._shadow)
            await submodules.update(self._shadow, base)
            position.state.save(self.root)

    async def copy_in(self, checkout_root: Path, patterns: Sequence[str], *, hold_secrets: bool = True) -> None:
        """Files that git tracks are left as the commit has them."""
        async with self._open() as position:
            state = position.state
            found = await self._shadow.entries(state.head, copies.matching(checkout_root, patterns))
            paths = [path for path, entry in found.items() if entry == ABSENT]
            secrets = [secret for path in paths if hold_secrets for secret in copies.secrets_of(checkout_root / path)]
            state.copied, state.secrets = sorted({*state.copied, *paths}), sorted({*state.secrets, *secrets})
            state.save(self.root)
            self._ignore(map(copies.ignore_rule, paths))
            for path in paths:
                files.write(self.tree, path, checkout_root / path, drafts=self._shadow.path)

    async def ignore_untracked(self) -> None:
        """What set-up made, such as a virtualenv, is no part of the change, even where the repository ignores none."""
        async with self._open():
            made = split_paths(await self._shadow.git_bytes("ls-files", "-z", "--others", "--exclude-standard"))
            self._ignore(map(copies.ignore_rule, copies.installed(made)))

    def copied_secrets(self) -> list[str]:
        return State.load(self.root).secrets if self.exists else []

    def read(self, path: str) -> bytes | None:
        return files.read_inside(self.tree, path)

    async def head(self) -> str:
        async with self._open() as position:
            return await position.head()

    async def changed_paths(self, since: str) -> list[str]:
        """What differs between that commit and the head."""
        async with self._open() as position:
            return await changed_paths(self._shadow.git_bytes, since, await position.head())

    async def conflict_markers(self, paths: Iterable[str]) -> list[str]:
        async with self._open() as position:
            state = position.state
            # Once a merge is committed, our own head may hold markers that were left in.
            sides = [state.head, state.merging] if state.merging else [position.base_tip() or state.published]
            return await gather.conflict_markers(self._shadow, paths, sides)

    async def commit_all(self, message: str) -> str:
        """Commit what is uncommitted, which concludes a merge whose conflicts are resolved. Returns the head."""
        async with self._open() as position:
            return await position.commit(message)

    async def commit_files(self, contents: Mapping[str, bytes | None], message: str) -> str:
        """Write these files, or delete those that are None, and commit them with all else. Returns the head."""
        for path in contents:
            if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\0" in path:
                raise InputError(f"{path!r} is not a path inside the repository.")
        async with self._open() as position:
            if self._clone.is_astray(self._branch):
                await position.commit(gather.UNCOMMITTED)
            for path, content in contents.items():
                if content is not None:
                    files.write(self.tree, path, content, drafts=self._shadow.path)
                elif files.is_file_or_link(self.tree, path):
                    (self.tree / path).unlink()
            return await position.commit(message, forced=contents)

    async def rescue(self, message: str, unless_at: str | None) -> str:
        """Abort any merge or rebase, commit everything, and end unpushed work with this message. Returns the head."""
        async with self._open() as position:
            return await position.rescue(message, unless_at)

    async def merge(self, commit: str, message: str) -> list[str]:
        """Merge a commit of the mirror. Returns the paths that conflict, and leaves the merge open if there are any."""
        async with self._open() as position:
            conflicts = await position.merge(commit, message)
            await submodules.update(self._shadow, position.base_tip() or commit)
            return conflicts

    async def transplant(self, old_tip: str, new_tip: str) -> None:
        """Follow a force-push. Merging it would bring back the commits that it dropped."""
        async with self._open() as position:
            if not await position.transplant(old_tip, new_tip):
                raise RefusedError(
                    f"{self._branch} was force-pushed, and the unpushed work does not fit its new history. "
                    f"Copy what you need from {self.tree}, then delete that folder to have the work done again"
                )

    async def push(
        self, *, base: str, remote_tip: str | None, scrubber: Scrubber, released: Collection[str] = ()
    ) -> Pushed:
        """Push what is committed, without what must not leave. `base` and `remote_tip` are the forge's tips now."""
        async with self._open() as position:
            shadow, state = self._shadow, position.state
            await self._prepare_push(position, remote_tip)
            public = list(dict.fromkeys(filter(None, (base, remote_tip, state.published))))
            held = Scrubber(state.secrets)
            held.update(scrubber)
            scanner = Scanner(shadow, public, held, set(state.copied), released)
            outgoing = await scanner.scan(state.head)
            result = await rewrite(scanner, outgoing, state.head, marker=state.marker)
            state.withheld = list(result.paths)
            if result.head != state.head:
                state.remade.append(state.head)
                await position.land(result.head)
            if not remote_tip and result.withheld and not await shadow.differs(state.published, state.head):
                return Pushed(state.head, result.withheld)
            if state.head != remote_tip:
                await send(shadow, state.head, self._branch, outgoing.lfs_objects)
                await self._mirror.receive(shadow.path, self._branch, state.head, public)
            state.published = state.head
            state.save(self.root)
            return Pushed(state.head, result.withheld)

    async def keeps_only_copy(self) -> bool:
        """Whether removing the workspace would lose anything."""
        if not self.exists:
            return False
        async with self._open() as position:
            return await position.has_unpublished_work()

    async def remove(self) -> None:
        if self.root.exists():
            async with locked(self.root / "lock"):
                await self._clear()
                files.remove(self.root)

    async def _prepare_push(self, position: Position, remote_tip: str | None) -> None:
        state = position.state
        # Withheld files are offered again, since they may be released by now.
        if state.withheld or await position.head() != state.head or self._clone.is_astray(self._branch):
            await position.commit(gather.UNCOMMITTED)
        # The agent may have dropped a merge of the forge's commits.
        if remote_tip and remote_tip != state.published:
            conflicts = await position.merge(remote_tip, f"Merge new commits on {self._branch}")
            if conflicts:
                raise RefusedError(f"New commits on {self._branch} conflict with the work in {', '.join(conflicts)}.")

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Position]:
        async with locked(self.root / "lock"):
            position = self._position(State.load(self.root))
            await position.recover()
            yield position

    def _position(self, state: State) -> Position:
        return Position(self.root, self._branch, self._shadow, self._clone, state)

    def _ignore(self, rules: Iterable[str]) -> None:
        text = (files.read_inside(self._shadow.path, "info/exclude") or b"") + os.fsencode("\n".join([*rules, ""]))
        files.write(self._shadow.path, "info/exclude", text)
        files.write(self.tree, ".git/info/exclude", text)

    async def _clear(self) -> None:
        files.remove(self.root / FILE)
        # A large tree takes long enough to stall a lease's renewal, and goes faster in several threads.
        folders = list(self.tree.iterdir()) if files.is_folder(self.root, "tree") else []
        for paths in (folders, [child for child in self.root.iterdir() if child.name != "lock"]):
            await asyncio.gather(*(asyncio.to_thread(files.remove, path) for path in paths))
