"""The files that reviewers see: the head's, except for those that instruct or configure an agent."""

import asyncio
import os
import posixpath
from pathlib import Path

from undraft.workspace.git import split_paths
from undraft.workspace.mirror import Mirror

_AGENT_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "copilot-instructions.md"),
    *(".claude", ".codex", ".agents", ".gemini", ".cursor", ".opencode"),
    *(".mcp.json", ".cursorrules", ".aider.conf.yml", "opencode.json", "opencode.jsonc"),
    # These would hide files from an agent's search tools.
    *(".ignore", ".rgignore"),
}
_LINK = "120000"
_MAX_LINK_HOPS = 5


async def prepare_checkout(mirror: Mirror, base_commit: str, commit: str, tree: Path) -> None:
    """The export turns every symlink into a plain file, so none leads outside."""
    _, changed, listing = await asyncio.gather(
        mirror.export(commit, tree),
        mirror.changed_paths(base_commit, commit),
        mirror.git_bytes("ls-tree", "-rz", base_commit),
    )
    modes = {entry.partition("\t")[2]: entry[:6] for entry in split_paths(listing)}
    # An unchanged link counts too: CLAUDE.md is often one, and it should read as its target does on the base.
    links = [path for path, mode in modes.items() if mode == _LINK]
    stale = sorted(filter(_instructs_agents, {*changed, *links}))
    for path in stale:
        if (tree / path).is_file():
            (tree / path).unlink()
    for path in stale:
        content = await _read_through_links(mirror, base_commit, modes, path)
        target = tree / path
        # The head may have a file where the base has a folder, or the reverse.
        if content is not None and not target.is_dir() and not any(parent.is_file() for parent in target.parents):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def _instructs_agents(path: str) -> bool:
    names = path.lower().split("/")  # Some file systems ignore case.
    return ".." not in names and names[0] != "" and not _AGENT_NAMES.isdisjoint(names)


async def _read_through_links(mirror: Mirror, commit: str, modes: dict[str, str], path: str) -> bytes | None:
    for _ in range(_MAX_LINK_HOPS):
        content = await mirror.read_file(commit, path) if path in modes else None
        if content is None or modes[path] != _LINK:
            return content
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(content)))
    return None
