"""The files that reviewers see: the head's, except for anything that would instruct an agent or lead it outside."""

import asyncio
import os
import posixpath
from pathlib import Path, PurePosixPath

from undraft.workspace.mirror import Mirror

_AGENT_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "copilot-instructions.md"),
    *(".claude", ".codex", ".agents", ".gemini", ".cursor", ".opencode"),
    *(".mcp.json", ".cursorrules", ".aider.conf.yml", "opencode.json", "opencode.jsonc"),
    # These would hide files from an agent's search tools.
    *(".ignore", ".rgignore"),
}
_MAX_LINK_HOPS = 5


async def prepare_checkout(mirror: Mirror, base_commit: str, commit: str, tree: Path) -> None:
    differences = await mirror.git("diff-tree", "-r", "-z", "--no-renames", "--name-only", base_commit, commit)
    await mirror.export(commit, tree)
    links = await asyncio.to_thread(_flatten_links, tree)
    # An unchanged link counts too: CLAUDE.md often points at a file that the head may have changed.
    stale = sorted(filter(_instructs_agents, {*differences.split("\0"), *links}))
    for path in stale:
        if (tree / path).is_file():
            (tree / path).unlink()
    for path in stale:
        content = await _read_through_links(mirror, base_commit, path)
        target = tree / path
        # The head may have put a file where the base has a folder, or the reverse.
        if content is not None and not target.is_dir() and not any(parent.is_file() for parent in target.parents):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def _instructs_agents(path: str) -> bool:
    # Case is ignored because some file systems ignore it.
    return not _AGENT_NAMES.isdisjoint(PurePosixPath(path.lower()).parts)


def _flatten_links(tree: Path) -> list[str]:
    """Turn each symlink into a file that holds its target, as git does where there are no symlinks."""
    links: list[Path] = []
    folders = [str(tree)]
    while folders:
        for entry in list(os.scandir(folders.pop())):
            if entry.is_symlink():
                links.append(Path(entry.path))
            elif entry.is_dir():
                folders.append(entry.path)
    for link in links:
        target = os.fsencode(link.readlink())
        link.unlink()
        link.write_bytes(target)
    return [link.relative_to(tree).as_posix() for link in links]


async def _read_through_links(mirror: Mirror, commit: str, path: str) -> bytes | None:
    for _ in range(_MAX_LINK_HOPS):
        entry = await mirror.git("--literal-pathspecs", "ls-tree", commit, "--", path)
        if not entry.startswith(("100", "120")):
            return None
        content = await mirror.read_file(commit, path) or b""
        if entry.startswith("100"):
            return content
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(content)))
        if path.startswith(("/", "..")):
            return None
    return None
