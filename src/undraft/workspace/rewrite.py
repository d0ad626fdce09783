"""Remakes unpushed commits without what the scan found. Authors and dates stay, so a repeat gives the same ids."""

import re
from dataclasses import dataclass

from undraft.rules.secrets import Scrubber, Withheld
from undraft.workspace.scan import Outgoing, Scanner
from undraft.workspace.shadow import Shadow


@dataclass(frozen=True)
class Rewritten:
    head: str
    withheld: tuple[Withheld, ...] = ()
    paths: tuple[str, ...] = ()
    """The withheld files that are still in the working tree."""


async def rewrite(scanner: Scanner, outgoing: Outgoing, head: str, *, marker: str | None) -> Rewritten:
    """A commit that loses all its changes is dropped. The `marker` of a stop stays while any other work does."""
    shadow, faults = scanner.shadow, outgoing.faults
    paths = list(dict.fromkeys(path for path, _ in faults))
    texts = {commit: _scrub(raw, scanner.scrubber) for commit, raw in outgoing.commits.items()}
    told = [commit for commit, raw in outgoing.commits.items() if texts[commit] != raw]
    if not faults and not told:
        return Rewritten(head)

    remade: dict[str, str] = {}
    all_emptied, first_parent = bool(faults), None
    for commit, raw in outgoing.commits.items():
        header = raw.partition(b"\n\n")[0].decode(errors="replace")
        old_tree, old_parents = header[5:45], re.findall(r"(?m)^parent (\w{40})$", header)
        parents = [remade.get(parent, parent) for parent in old_parents]
        first_parent = first_parent or next(iter(parents), None)
        entries = await shadow.entries(commit, paths)
        bad = [path for path, entry in entries.items() if (path, entry) in faults]
        tree = await shadow.edit(old_tree, await _inherited(shadow, parents, bad)) if bad else old_tree
        is_empty = len(parents) == 1 and tree == await shadow.tree_of(parents[0])
        all_emptied &= is_empty
        if bad and is_empty and commit != marker:
            remade[commit] = parents[0]
        elif (tree, parents, texts[commit]) != (old_tree, old_parents, raw):
            text = _with_lineage(texts[commit], tree, parents)
            remade[commit] = await shadow.git("hash-object", "-t", "commit", "-w", "--stdin", input=text)

    last = await shadow.entries(head, paths)
    reasons = {path: f"in an earlier commit, {reason}" for (path, _), reason in faults.items()}
    remaining = {path: faults[path, entry] for path, entry in last.items() if (path, entry) in faults}
    withheld = [
        Withheld(path=scanner.spell(path), reason=reason, is_lacking=path in remaining and path not in scanner.copied)
        for path, reason in (reasons | remaining).items()
    ]
    withheld += [Withheld(path=f"the message of {remade[each][:7]}", reason="a secret was masked") for each in told]
    new_head = first_parent if all_emptied and first_parent else remade.get(head, head)
    return Rewritten(new_head, tuple(withheld), tuple(remaining))


async def _inherited(shadow: Shadow, parents: list[str], paths: list[str]) -> dict[str, str]:
    """What these paths would hold had the commit left them alone."""
    if len(parents) != 2:
        return await shadow.entries(parents[0] if parents else await shadow.git("mktree"), paths)
    merged = await shadow.merge(*parents)
    theirs = await shadow.entries(parents[1], paths)
    return await shadow.entries(merged.tree, paths) | {
        path: theirs[path] for path in merged.conflicts if path in theirs
    }


def _scrub(raw: bytes, scrubber: Scrubber) -> bytes:
    return scrubber(raw.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _with_lineage(raw: bytes, tree: str, parents: list[str]) -> bytes:
    header, _, message = raw.partition(b"\n\n")
    # A signature would no longer hold.
    kept = [line for line in header.split(b"\n") if line.startswith((b"author ", b"committer ", b"encoding "))]
    lineage = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
    return b"\n".join([*lineage, *kept, b"", message])
