"""A run's own clone. docs/workspaces.md states the rules."""

import json
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from undraft.rules.errors import InputError, RefusedError
from undraft.rules.identity import UNDRAFT, Identity
from undraft.rules.secrets import Scrubber, Withheld
from undraft.workspace import copies, files, gather
from undraft.workspace.clone import Clone
from undraft.workspace.gather import Work
from undraft.workspace.git import locked
from undraft.workspace.mirror import Mirror, changed_paths
from undraft.workspace.push import BranchMovedError, send
from undraft.workspace.rewrite import rewrite
from undraft.workspace.scan import Scanner
from undraft.workspace.shadow import ABSENT, Shadow, conflicted

__all__ = ["BranchMovedError", "Pushed", "Workspace"]


@dataclass(frozen=True)
class Pushed:
    head: str
    withheld: tuple[Withheld, ...] = ()


@dataclass
class _State:
    """Kept out of the agent's reach, and replaced in one step."""

    base_branch: str
    head: str
    published: str
    """The last commit that we know the forge to hold."""
    marker: str | None = None
    absorbed: list[str] = field(default_factory=list)
    """Heads that were remade for a push."""
    withheld: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    merging: str | None = None
    merge_message: str = ""
    is_landing: bool = False
    """The clone is yet to be put on `head`."""
    checking_out: str | None = None
    """The tree that its files are yet to become."""
    leaving: str | None = None
    """The tree that they were."""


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
        return (self.root / "state.json").exists() and self.tree.is_dir()

    async def create(self, start_commit: str, base_branch: str) -> None:
        """`start_commit` must be in the mirror. A workspace that exists is left as it is."""
        self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
        async with locked(self.root / "lock"):
            if self.exists:
                return
            self._clear()
            self.scratch.mkdir()
            self._shadow.initialise(start_commit)
            await self._shadow.check_out(start_commit)
            state = _State(base_branch, head=start_commit, published=start_commit)
            base = self._mirror.last_tip(base_branch) or start_commit
            self._show(state, {f"refs/heads/{base_branch}": base} if base_branch else {})
            self._ignore([])
            self._save(state)

    async def copy_in(self, checkout_root: Path, patterns: Sequence[str]) -> None:
        """Files that git tracks are left as the commit has them."""
        async with self._open() as state:
            found = await self._shadow.entries(state.head, copies.matching(checkout_root, patterns))
            paths = [path for path, entry in found.items() if entry == ABSENT]
            secrets = [secret for path in paths for secret in copies.secrets_of(checkout_root / path)]
            state.copied, state.secrets = sorted({*state.copied, *paths}), sorted({*state.secrets, *secrets})
            self._save(state)
            self._ignore(state.copied)
            for path in paths:
                files.write(self.tree, path, checkout_root / path)

    def copied_secrets(self) -> list[str]:
        return self._load().secrets if self.exists else []

    def read(self, path: str) -> bytes | None:
        return files.read_inside(self.tree, path)

    async def head(self) -> str:
        async with self._open() as state:
            return await self._head(state)

    async def contains(self, commit: str) -> bool:
        async with self._open() as state:
            return await self._shadow.is_ancestor(commit, await self._head(state))

    async def changed_paths(self, since: str) -> list[str]:
        """What differs between that commit and the head."""
        async with self._open() as state:
            return await changed_paths(self._shadow.git_bytes, since, await self._head(state))

    async def conflict_markers(self, paths: Iterable[str]) -> list[str]:
        async with self._open() as state:
            return await gather.conflict_markers(self._shadow, paths, [state.head, *filter(None, [state.merging])])

    async def commit_all(self, message: str) -> str:
        """Commit what is uncommitted, which concludes a merge whose conflicts are resolved. Returns the head."""
        async with self._open() as state:
            return await self._commit(state, message)

    async def commit_files(self, contents: Mapping[str, bytes | None], message: str) -> str:
        """Write these files, or delete those that are None, and commit them with all else. Returns the head."""
        for path in contents:
            if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\0" in path:
                raise InputError(f"{path!r} is not a path inside the repository.")
        async with self._open() as state:
            if self._clone.is_astray(self._branch):
                await self._commit(state, gather.UNCOMMITTED)
            for path, content in contents.items():
                files.replace(self.tree, path, content, drafts=self._shadow.path)
            return await self._commit(state, message, forced=contents)

    async def rescue(self, message: str, unless_at: str | None) -> str:
        """Commit everything, and end unpushed work with a commit that carries the message."""
        async with self._open() as state:
            work, found = await self._gather(state, may_conclude=False)
            is_marked = work.head in (unless_at, state.published, state.marker)
            if (
                not work.tree
                and not is_marked
                and await gather.differs(self._shadow, unless_at or state.published, work.head)
            ):
                work = replace(work, tree=f"{work.head}^{{tree}}")
            head = state.marker = await gather.commit(self._shadow, work, message)
            return await self._land(state, head, found if work != found else None)

    async def merge(self, commit: str, message: str) -> list[str]:
        """Merge a commit of the mirror. Returns the paths that conflict, and leaves the merge open if there are any."""
        async with self._open() as state:
            if state.merging == commit == self._clone.resolve("MERGE_HEAD"):
                return conflicted(state.stages)
            if await self._shadow.is_ancestor(commit, await self._head(state)):
                return []
            return await self._merge(state, commit, message)

    async def push(
        self, *, base: str, remote_tip: str | None, scrubber: Scrubber, released: Collection[str] = ()
    ) -> Pushed:
        """Push what is committed, without what must not leave. `base` and `remote_tip` are the forge's tips now."""
        shadow = self._shadow
        async with self._open() as state:
            head, disposable = await self._head(state), None
            if state.withheld or head != state.head or self._clone.is_astray(self._branch):
                before, head = head, await self._commit(state, "Add files that were left out of a push")
                disposable = head if head != before else None
            if remote_tip and not await shadow.is_ancestor(remote_tip, head):
                if conflicts := await self._merge(state, remote_tip, f"Merge new commits on {self._branch}"):
                    raise RefusedError(f"Commits on {self._branch} conflict with the work in {', '.join(conflicts)}.")
                head = state.head

            public = list(dict.fromkeys(filter(None, (base, remote_tip, state.published))))
            held = Scrubber(state.secrets)
            held.update(scrubber)
            scanner = Scanner(shadow, public, held, set(state.copied), released)
            outgoing = await scanner.scan(head)
            result = await rewrite(scanner, outgoing, head, disposable=disposable)
            state.withheld = [path for path in result.paths if path not in state.copied]
            if result.head != head:
                state.absorbed.append(head)
                head = await self._land(state, result.head)
            if head != remote_tip and (
                remote_tip or not result.withheld or await gather.differs(shadow, state.published, head)
            ):
                await send(shadow, head, self._branch, outgoing.lfs_objects)
                await self._mirror.receive(shadow.path, self._branch, head, public)
                state.published = head
            state.published = head if head == remote_tip else state.published
            self._save(state)
            return Pushed(head, result.withheld)

    async def keeps_only_copy(self) -> bool:
        """Whether removing the workspace would lose anything."""
        if not self.exists:
            return False
        shadow = self._shadow
        async with self._open() as state:
            found = await self._find(state)
            if found.tree and await gather.differs(shadow, state.published, found.tree):
                return True
            if await gather.differs(shadow, state.published, found.head) and not await self._mirror.has(found.head):
                return True
            safe = [
                found.head,
                state.published,
                *state.absorbed,
                *filter(None, [self._mirror.last_tip(state.base_branch)]),
            ]
            for tip in self._clone.tips() - set(safe):
                if not await self._clone.take(tip, state.head):
                    return True
                if await shadow.git("rev-list", "-1", tip, "--not", *safe) and not await self._mirror.has(tip):
                    return True
            return (self.root / "set-aside").exists()

    async def remove(self) -> None:
        if self.root.exists():
            async with locked(self.root / "lock"):
                self._clear()
                files.remove(self.root)

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[_State]:
        async with locked(self.root / "lock"):
            state = self._load()
            self._shadow.refresh()
            if state.is_landing:
                await self._set_aside_later_edits(state)
                await self._finish_landing(state)
            yield state

    async def _head(self, state: _State) -> str:
        head = self._clone.resolve("HEAD")
        return head if head and await self._clone.take(head, state.head) else state.head

    async def _find(self, state: _State, forced: Iterable[str] = ()) -> Work:
        head = await self._head(state)
        staged = [path for path in await self._clone.staged_additions(head) if path not in state.copied]
        if head != state.head:
            head = await gather.unnest(self._shadow, head, state.head)
        return Work(head, await self._shadow.snapshot(head, [*forced, *staged, *state.withheld]))

    async def _gather(self, state: _State, *, may_conclude: bool, forced: Iterable[str] = ()) -> tuple[Work, Work]:
        """What to commit, and what is in the tree."""
        shadow, clone = self._shadow, self._clone
        found = await self._find(state, forced)
        work = await gather.gather(shadow, clone, found, state.head, may_conclude=may_conclude)
        branch = clone.resolve(f"refs/heads/{self._branch}")
        if branch and branch != work.head and await clone.take(branch, state.head):
            work = await gather.join(shadow, work, branch)
        if work.head != state.head:
            work = await gather.build_on(shadow, work, state.published)
        return work, found

    async def _commit(self, state: _State, message: str, forced: Iterable[str] = ()) -> str:
        work, found = await self._gather(state, may_conclude=True, forced=forced)
        head = await gather.commit(self._shadow, work, message)
        if work.tree and work.tree == found.tree:
            self._shadow.note_index(head)
        return await self._land(state, head, found if work != found else None)

    async def _merge(self, state: _State, commit: str, message: str) -> list[str]:
        head = await self._commit(state, gather.UNCOMMITTED)
        if await self._shadow.is_ancestor(head, commit):
            await self._land(state, commit, Work(head))
        elif not await self._shadow.is_ancestor(commit, head):
            merged = await self._shadow.merge(head, commit)
            if merged.stages:
                state.merging, state.merge_message, state.stages = commit, message, merged.stages
                state.is_landing, state.leaving, state.checking_out = True, head, merged.tree
                self._save(state)
                await self._finish_landing(state)
            else:
                await self._land(state, await self._shadow.commit(merged.tree, [head, commit], message), Work(head))
        return conflicted(state.stages)

    async def _land(self, state: _State, head: str, files_were: Work | None = None) -> str:
        """Put the clone on `head`, and its files too if they differ. The intent is saved first, so a kill only delays."""
        state.head, state.merging, state.stages, state.is_landing = head, None, [], True
        if files_were:
            state.leaving, state.checking_out = files_were.tree or files_were.head, head
        self._save(state)
        await self._finish_landing(state)
        return head

    async def _finish_landing(self, state: _State) -> None:
        if state.checking_out:
            await self._shadow.check_out(state.checking_out)
        else:
            await self._shadow.index_to(state.head)
        self._show(state, {})
        if state.merging:
            await self._clone.show_conflicts(state.merging, state.merge_message, state.stages)
        state.is_landing, state.checking_out, state.leaving = False, None, None
        self._save(state)

    async def _set_aside_later_edits(self, state: _State) -> None:
        """A checkout that was cut short is about to be repeated, over whatever has been written since."""
        if not state.checking_out or not state.leaving:
            return
        shadow = self._shadow
        before = await shadow.commit(f"{state.leaving}^{{tree}}", [], gather.UNCOMMITTED)
        now = await shadow.snapshot(before) or before
        since = [set(await changed_paths(shadow.git_bytes, tree, now)) for tree in (before, state.checking_out)]
        for path in since[0] & since[1]:
            if files.is_plain(self.tree, path) and (self.tree / path).stat().st_size:
                files.write(self.root, f"set-aside/{path}", self.tree / path)

    def _show(self, state: _State, refs: dict[str, str]) -> None:
        if state.base_branch and (base := self._mirror.last_tip(state.base_branch)):
            refs[f"refs/remotes/origin/{state.base_branch}"] = base
        self._clone.show(state.head, self._branch, refs)

    def _ignore(self, copied: Sequence[str]) -> None:
        files.write(self._shadow.path, "info/exclude", copies.ignore_rules(copied))
        files.write(self.tree, ".git/info/exclude", copies.ignore_rules(copied))

    def _clear(self) -> None:
        files.remove(self.root / "state.json")
        for child in list(self.root.iterdir()):
            if child.name != "lock":
                files.remove(child)

    def _load(self) -> _State:
        fields: dict[str, Any] = json.loads((self.root / "state.json").read_bytes())
        return _State(**fields)

    def _save(self, state: _State) -> None:
        files.write(self.root, "state.json", json.dumps(asdict(state)))
