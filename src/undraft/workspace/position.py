"""Reads where a workspace stands, and moves it. A move is saved before it is made, so a kill only delays it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from undraft.workspace import files, gather, submodules
from undraft.workspace.clone import Clone
from undraft.workspace.gather import UNCOMMITTED, Work
from undraft.workspace.mirror import changed_paths
from undraft.workspace.shadow import ABSENT, Shadow, conflicted
from undraft.workspace.state import State

_SET_ASIDE = "set-aside"


@dataclass
class Position:
    root: Path
    branch: str
    shadow: Shadow
    clone: Clone
    state: State

    async def recover(self) -> None:
        self.shadow.refresh()
        if self.state.is_landing:
            await self._set_aside_later_edits()
            await self._finish_landing()

    async def head(self) -> str:
        """The clone's HEAD, or our own last head if the agent left that unreadable."""
        head = self.clone.resolve("HEAD")
        return head if head and await self.clone.take(head, self.state.head) else self.state.head

    async def commit(self, message: str, forced: Iterable[str] = ()) -> str:
        found = await self._find(forced)
        return await self._land_work(await self._gather(found, may_conclude=True), found, message)

    async def rescue(self, message: str, unless_at: str | None) -> str:
        state = self.state
        found = await self._find()
        work = await self._gather(found, may_conclude=False)
        on_forge = (unless_at, state.published, self.shadow.mirror.last_tip(self.branch))
        needs_marker = not work.tree and work.head not in (*on_forge, state.marker)
        if needs_marker and await self.shadow.differs(unless_at or state.published, work.head):
            work = replace(work, tree=f"{work.head}^{{tree}}")
        return await self._land_work(work, found, message, is_marker=True)

    async def merge(self, commit: str, message: str) -> list[str]:
        shadow, state = self.shadow, self.state
        if state.merging == commit == self.clone.resolve("MERGE_HEAD"):
            return conflicted(state.stages)
        if await shadow.is_ancestor(commit, await self.head()):
            return []
        head = await self.commit(UNCOMMITTED)
        if await shadow.is_ancestor(head, commit):
            await self.land(commit, files_from=head)
        elif not await shadow.is_ancestor(commit, head):
            merged = await shadow.merge(head, commit)
            if merged.stages:
                state.merging, state.merge_message, state.stages = commit, message, merged.stages
                await self._start_landing(head, merged.tree)
            else:
                await self.land(await shadow.commit(merged.tree, [head, commit], message), files_from=head)
        return conflicted(state.stages)

    async def transplant(self, old_tip: str, new_tip: str) -> bool:
        """Put the work since `old_tip` on `new_tip`, as one commit. False, with nothing changed, if it does not fit."""
        shadow, state = self.shadow, self.state
        if state.merging:
            return False
        if not await shadow.is_ancestor(old_tip, state.head):
            return True  # It was done just before a crash.
        head = await self.commit(UNCOMMITTED)
        # A stand-in for the new tip makes the old one the merge base.
        merged = await shadow.merge(head, await shadow.commit(f"{new_tip}^{{tree}}", [old_tip], UNCOMMITTED))
        if merged.stages or await shadow.git("rev-list", "--merges", "-1", head, "--not", old_tip):
            return False
        messages = await shadow.git("log", "--reverse", "--format=%B", head, "--not", old_tip)
        state.published = new_tip
        state.remade.append(head)
        await self.land(await shadow.commit(merged.tree, [new_tip], messages) if messages else new_tip, files_from=head)
        return True

    async def land(self, head: str, files_from: str | None = None) -> str:
        """Put the clone on `head`. Its files follow only if told what they are now."""
        self.state.head, self.state.merging, self.state.stages = head, None, []
        await self._start_landing(files_from, head if files_from else None)
        return head

    def show(self, refs: dict[str, str]) -> None:
        if base := self.base_tip():
            refs = {**refs, f"refs/remotes/origin/{self.state.base_branch}": base}
        self.clone.show(self.state.head, self.branch, refs)

    async def has_unpublished_work(self) -> bool:
        shadow, state = self.shadow, self.state
        found = await self._find()
        # The user's checkout has the copied files.
        if found.tree and set(await changed_paths(shadow.git_bytes, state.published, found.tree)) - set(state.copied):
            return True
        if await shadow.differs(state.published, found.head) and not await shadow.mirror.has(found.head):
            return True
        safe = [found.head, state.published, *state.remade, *filter(None, [self.base_tip()])]
        for tip in self.clone.tips() - set(safe):
            if not await self.clone.take(tip, state.head):
                return True
            if await shadow.git("rev-list", "-1", tip, "--not", *safe) and not await shadow.mirror.has(tip):
                return True
        return (self.root / _SET_ASIDE).exists() or await submodules.hold_work(shadow)

    def base_tip(self) -> str | None:
        return self.shadow.mirror.last_tip(self.state.base_branch) if self.state.base_branch else None

    async def _find(self, forced: Iterable[str] = ()) -> Work:
        """HEAD and the working tree, as they are."""
        shadow, state = self.shadow, self.state
        head = await self.head()
        await self.clone.undo_sparse_checkout(head)
        added, untracked = await self.clone.staged(head)
        if head != state.head:
            head = await gather.unnest(shadow, head, state.head)
        entries = dict.fromkeys(untracked, ABSENT) | await submodules.moved(shadow)
        return Work(head, await shadow.snapshot(head, [*forced, *added, *state.withheld], entries))

    async def _gather(self, found: Work, *, may_conclude: bool) -> Work:
        shadow, clone, state = self.shadow, self.clone, self.state
        work = await gather.settle(shadow, clone, found, state.head, may_conclude=may_conclude)
        tip = clone.resolve(f"refs/heads/{self.branch}")
        if tip and tip != work.head and await clone.take(tip, state.head):
            work = await gather.join(shadow, work, tip)
        return work if work.head == state.head else await gather.build_on(shadow, work, state.published)

    async def _land_work(self, work: Work, found: Work, message: str, *, is_marker: bool = False) -> str:
        head = await gather.commit(self.shadow, work, message)
        if is_marker:
            self.state.marker = head
        present = found.tree or f"{found.head}^{{tree}}"
        if work == found or work.tree == present:
            self.shadow.note_index(head)
            return await self.land(head)
        return await self.land(head, files_from=present)

    async def _start_landing(self, files_from: str | None, files_to: str | None) -> None:
        self.state.is_landing, self.state.files_from, self.state.files_to = True, files_from, files_to
        self.state.save(self.root)
        await self._finish_landing()

    async def _finish_landing(self) -> None:
        state = self.state
        await (self.shadow.check_out(state.files_to) if state.files_to else self.shadow.index_to(state.head))
        self.show({})
        if state.merging:
            await self.clone.show_conflicts(state.merging, state.merge_message, state.stages)
        state.is_landing, state.files_from, state.files_to = False, None, None
        state.save(self.root)

    async def _set_aside_later_edits(self) -> None:
        """A checkout that was cut short is about to be repeated, over whatever has been written since."""
        shadow, state = self.shadow, self.state
        if not state.files_from or not state.files_to:
            return
        before = await shadow.commit(f"{state.files_from}^{{tree}}", [], UNCOMMITTED)
        now = await shadow.snapshot(before) or before
        since = [set(await changed_paths(shadow.git_bytes, tree, now)) for tree in (before, state.files_to)]
        for path in since[0] & since[1]:
            if files.is_plain(shadow.tree, path) and (shadow.tree / path).stat().st_size:
                files.write(self.root, f"{_SET_ASIDE}/{path}", shadow.tree / path)
