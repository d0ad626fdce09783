"""Turns whatever state the agent left into one line of commits. Nothing here changes a file or a ref."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from undraft.workspace import files
from undraft.workspace.clone import Clone
from undraft.workspace.git import split_paths
from undraft.workspace.shadow import ABSENT, GITLINK, Shadow

UNCOMMITTED = "Keep uncommitted work"
_MARKER = re.compile(rb"(?:<{7}|>{7})(?: |\r?$)")


@dataclass(frozen=True)
class Work:
    head: str
    tree: str | None = None
    """What to commit on top of `head`, if anything."""
    merging: str | None = None
    """That commit's second parent."""


async def settle(shadow: Shadow, clone: Clone, found: Work, known: str, *, may_conclude: bool) -> Work:
    """Deal with an unfinished merge or rebase. `found` is HEAD and the working tree."""
    head, tree = found.head, found.tree or f"{found.head}^{{tree}}"
    stash = clone.resolve("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
    before = clone.resolve("rebase-merge/orig-head", "rebase-apply/orig-head")
    merging = clone.resolve("MERGE_HEAD")
    if before and await clone.take(before, known):
        replayed = await _replayed(shadow, clone, known) or f"{head}^{{tree}}"
        work = await _abort(shadow, "rebase", back_to=before, made_by_git=replayed, tree=tree)
    elif merging and await clone.take(merging, known):
        merged = await shadow.merge(head, merging)
        if may_conclude and not await conflict_markers(shadow, merged.conflicts, (head, merging)):
            work = Work(head, tree, merging)
        else:
            work = await _abort(shadow, "merge", back_to=head, made_by_git=merged.tree, tree=tree)
    else:
        return found
    return await join(shadow, work, stash) if stash and await clone.take(stash, known) else work


async def _replayed(shadow: Shadow, clone: Clone, known: str) -> str | None:
    """The tree at which a rebase stopped. HEAD will not do, since the agent may have committed more since."""
    onto = clone.resolve("rebase-merge/onto", "rebase-apply/onto")
    stopped = clone.resolve("rebase-merge/stopped-sha", "rebase-apply/original-commit")
    if onto and stopped and await clone.take(onto, known) and await clone.take(stopped, known):
        return (await shadow.merge(onto, stopped)).tree
    return None


async def _abort(shadow: Shadow, what: str, *, back_to: str, made_by_git: str, tree: str) -> Work:
    """Undo what git did, and keep what the agent did besides."""
    start = await shadow.commit(made_by_git, [], what)
    sides = [await shadow.commit(side, [start], what) for side in (f"{back_to}^{{tree}}", tree)]
    merged = await shadow.merge(*sides)
    result = await shadow.edit(merged.tree, await shadow.entries(back_to, merged.conflicts))
    if merged.conflicts or what == "rebase":
        # Half-resolved files have no place in the result, so they are kept in its history.
        return Work(await shadow.commit(tree, [back_to], f"Keep the files of an unfinished {what}"), result)
    return Work(back_to, result if result != await shadow.tree_of(back_to) else None)


async def join(shadow: Shadow, work: Work, other: str) -> Work:
    """Merge in commits that the agent moved away from. Where they conflict, the working tree wins."""
    if await shadow.is_ancestor(other, work.head):
        return work
    if not work.tree and await shadow.is_ancestor(work.head, other):
        return Work(other)
    head = await commit(shadow, work, UNCOMMITTED)
    merged = await shadow.merge(head, other)
    return Work(head, await shadow.edit(merged.tree, await shadow.entries(head, merged.conflicts)), other)


async def build_on(shadow: Shadow, work: Work, published: str) -> Work:
    """Pushes are never forced, so history that the agent rewrote is put after what the forge has."""
    if await shadow.is_ancestor(published, work.head):
        return work
    message = "Join rewritten history to the branch"
    return replace(work, head=await shadow.commit(f"{work.head}^{{tree}}", [published, work.head], message))


async def commit(shadow: Shadow, work: Work, message: str) -> str:
    if not work.tree:
        return work.head
    return await shadow.commit(work.tree, [work.head, *filter(None, [work.merging])], message)


async def unnest(shadow: Shadow, head: str, known: str) -> str:
    """Replace each repository that the agent committed as a bare pointer with its files."""
    fields = split_paths(await shadow.git_bytes("diff-tree", "-r", "-z", "--diff-filter=AT", known, head, "--"))
    added = [path for details, path in zip(fields[::2], fields[1::2], strict=True) if details.split()[1] == GITLINK]
    declared = re.findall(r"(?m)^\s*path\s*=\s*\"?(.*?)\"?\s*$", files.read_text(shadow.tree, ".gitmodules"))
    nested = [path for path in added if path not in declared and await shadow.files_of_nested_repository(path)]
    if not nested:
        return head
    tree = await shadow.edit(head, dict.fromkeys(nested, ABSENT))
    return await shadow.commit(tree, [head], "Drop pointers to nested repositories")


async def conflict_markers(shadow: Shadow, paths: Iterable[str], sides: Sequence[str]) -> list[str]:
    """The files with a marker line that none of these commits has there. Some files are about markers."""
    marked = []
    for path in paths:
        if lines := _marker_lines(shadow.tree, path):
            for side in sides:
                mode, _, blob = (await shadow.entries(side, [path]))[path].partition(" ")
                if mode.startswith("100"):
                    lines -= set((await shadow.git_bytes("cat-file", "blob", blob)).splitlines())
            marked += [path] if lines else []
    return marked


def _marker_lines(tree: Path, path: str) -> set[bytes]:
    if not files.is_plain(tree, path):
        return set()
    with (tree / path).open("rb") as file:
        return {line.rstrip(b"\r\n") for line in file if _MARKER.match(line)}
