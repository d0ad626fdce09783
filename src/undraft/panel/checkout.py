"""The files that reviewers see: the head's, except for those that instruct or configure an agent."""

import asyncio
import os
import posixpath
import re
from pathlib import Path

from undraft.panel.base import Base, beside

_AGENT_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "copilot-instructions.md"),
    *(".claude", ".codex", ".agents", ".gemini", ".cursor", ".opencode"),
    *(".mcp.json", ".cursorrules", ".aider.conf.yml", "opencode.json", "opencode.jsonc"),
    # These would hide files from an agent's search tools.
    *(".ignore", ".rgignore"),
}
_IMPORT = re.compile(r"(?<![\w`])@([\w./-]*\w)")
_COPY_PREFIX = ".base."


async def prepare_checkout(base: Base, commit: str, tree: Path) -> None:
    """The export turns every symlink into a plain file, so none leads outside."""
    _, changed = await asyncio.gather(base.mirror.export(commit, tree), base.mirror.changed_paths(base.commit, commit))
    # An unchanged link counts too: CLAUDE.md is often one, and it should read as its target does on the base.
    stale = sorted(filter(_instructs_agents, {*changed, *filter(base.is_link, base.modes)}))
    for path in stale:
        if (tree / path).is_file():
            (tree / path).unlink()
    for path in stale:
        if (content := await base.read(path)) is not None:
            _write(tree / path, content)
    copied: set[str] = set()
    for path in base.modes:
        if path.lower().endswith(".md") and _instructs_agents(path) and (tree / path).is_file():
            _write(tree / path, await _pin_imports(base, tree, path, (tree / path).read_bytes(), copied))


async def _pin_imports(base: Base, tree: Path, path: str, content: bytes, copied: set[str]) -> bytes:
    """`@docs/rules.md` makes that file an instruction too. It is pointed at a copy from the base, beside the head's."""
    text = content.decode(errors="surrogateescape")
    pinned = {}
    for name in _IMPORT.findall(text):
        target = beside(path, name)
        if _is_inside(target) and not _instructs_agents(target) and (target in base.modes or _is_file(tree / target)):
            pinned[name] = _copy_of(name)
            if target not in copied:
                copied.add(target)
                original = await base.read(target) or b""
                _write(tree / _copy_of(target), await _pin_imports(base, tree, target, original, copied))
    return _IMPORT.sub(lambda found: f"@{pinned.get(found[1], found[1])}", text).encode(errors="surrogateescape")


def _copy_of(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, _COPY_PREFIX + name)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path raises when the word after an @ is too long for a name


def _is_inside(path: str) -> bool:
    return not {"", ".."} & set(path.split("/"))


def _instructs_agents(path: str) -> bool:
    # Some file systems ignore case.
    return not _AGENT_NAMES.isdisjoint(path.lower().split("/")) and _is_inside(path)


def _write(target: Path, content: bytes) -> None:
    # The head may have a file where the base has a folder, or the reverse.
    if not target.is_dir() and not any(parent.is_file() for parent in target.parents):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
