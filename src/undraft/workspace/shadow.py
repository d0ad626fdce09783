"""Undraft's own git folder for a working tree, so that git never reads the one that the agent can write."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from undraft.rules.identity import Identity
from undraft.workspace import files
from undraft.workspace.git import Environment, GitError, Input, git_bytes, join_paths, split_paths
from undraft.workspace.mirror import Mirror, changed_paths, is_ancestor

ABSENT = f"0 {'0' * 40}"
"""An entry is a mode and an object id. This one stands for no file."""
GITLINK = "160000"
_CONFIG = """\
[core]
repositoryformatversion = 0
bare = false
ignoreCase = {ignores_case}
precomposeUnicode = true
[filter "lfs"]
process = git-lfs filter-process
required = true
"""
_OWN_CONFIG = "[core]\ncommitGraph = false\nmultiPackIndex = false\n[checkout]\nworkers = 0\n"


@dataclass(frozen=True)
class Merged:
    tree: str
    """With conflict markers in the files that conflict."""
    stages: list[str]
    """The sides of each conflict, as `git update-index --index-info` takes them."""

    @property
    def conflicts(self) -> list[str]:
        return conflicted(self.stages)


def conflicted(stages: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(stage.partition("\t")[2] for stage in stages))


class Shadow:
    def __init__(self, path: Path, tree: Path, mirror: Mirror, identity: Identity) -> None:
        self.path = path
        self.tree = tree
        self.mirror = mirror
        self.identity = identity
        self.env: dict[str, str | None] = {"GIT_DIR": str(path), "GIT_WORK_TREE": str(tree)}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": identity.name, f"GIT_{role}_EMAIL": identity.email}

    @property
    def config(self) -> str:
        """What `git init` and `git lfs install` would write here."""
        return _CONFIG.format(ignores_case=(self.path / "REFS").exists())

    def initialise(self, commit: str) -> None:
        for folder in ("objects/pack", "refs", "lfs/objects"):
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        self.tree.mkdir(parents=True, exist_ok=True)
        files.write(self.path, "config", self.config + _OWN_CONFIG)
        files.write(self.path, "objects/info/alternates", f"{self.mirror.path / 'objects'}\n")
        files.write(self.path, "HEAD", f"{commit}\n")
        self.refresh()

    def refresh(self) -> None:
        """Clear what a killed git left, and follow the mirror's history as far as it goes now."""
        for stale in list(self.path.glob("*.lock")):
            stale.unlink()
        files.match(self.mirror.path, self.path, "shallow")

    async def git(self, *args: str, env: Environment | None = None, input: Input = None) -> str:
        return (await self.git_bytes(*args, env=env, input=input)).decode(errors="replace").strip()

    async def git_bytes(self, *args: str, env: Environment | None = None, input: Input = None) -> bytes:
        return await git_bytes(*args, cwd=self.tree, env={**self.env, **(env or {})}, input=input)

    async def is_ancestor(self, a: str, b: str) -> bool:
        return await is_ancestor(self.git, a, b)

    async def differs(self, a: str, b: str) -> bool:
        return a != b and bool(await changed_paths(self.git_bytes, a, b))

    async def tree_of(self, commit: str) -> str:
        return await self.git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    async def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        return await self.git("commit-tree", *options, tree, input=text)

    async def entries(self, tree: str, paths: Iterable[str] | None = None) -> dict[str, str]:
        """The entry of each of these paths, or of every file."""
        wanted = None if paths is None else dict.fromkeys(paths, ABSENT)
        if wanted == {}:
            return {}
        # Very many names would not fit on a command line.
        named = [f":(literal){path}" for path in wanted] if wanted and len(wanted) <= 100 else []
        listed = {}
        for line in split_paths(await self.git_bytes("ls-tree", "-rz", tree, "--", *named)):
            details, _, path = line.partition("\t")
            listed[path] = " ".join(details.split()[::2])
        return listed if wanted is None else {path: listed.get(path, ABSENT) for path in wanted}

    async def edit(self, tree: str, entries: Mapping[str, str]) -> str:
        """A tree like this one, but with these entries."""
        with tempfile.TemporaryDirectory(dir=self.path) as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self.git("read-tree", tree, env=env)
            await self.set_entries([f"{entry}\t{path}" for path, entry in entries.items()], env)
            return await self.git("write-tree", env=env)

    async def set_entries(self, lines: list[str], env: Environment | None = None) -> None:
        await self.git("update-index", "-z", "--index-info", input=join_paths(lines), env=env)

    async def merge(self, ours: str, theirs: str) -> Merged:
        """Merge two commits in memory."""
        # Git labels conflict markers with the names that it is given.
        files.write(self.path, "HEAD", f"{ours}\n")
        options = ("--write-tree", "-z", "--no-messages", "--allow-unrelated-histories")
        try:
            output = await self.git_bytes("merge-tree", *options, "HEAD", theirs)
        except GitError as error:
            if error.code != 1 or not error.output:
                raise
            output = error.output
        tree, *stages = split_paths(output)
        return Merged(tree, list(filter(None, stages)))

    async def index_to(self, tree: str) -> None:
        """Set the index, keeping what it knows of unchanged files. The working tree stays as it is."""
        if files.read_text(self.path, "indexed") != tree:
            self.note_index("")
            await self.git("read-tree", "--reset", tree)
            self.note_index(tree)

    def note_index(self, tree: str) -> None:
        files.write(self.path, "indexed", tree)

    async def check_out(self, tree: str) -> None:
        self.note_index("")
        # Git LFS may have files to download.
        await self.mirror.transport.reach(lambda remote: self.git("read-tree", "--reset", "-u", tree, env=remote.env))
        self.note_index(tree)

    async def snapshot(
        self, head: str, forced: Iterable[str] = (), fixed: Mapping[str, str] | None = None
    ) -> str | None:
        """Store the working tree, with `forced` paths even if ignored, and `fixed` entries whatever the files say.

        Returns None if that is just what `head` has.
        """
        fixed = fixed or {}
        await self.index_to(head)
        files.write(self.path, "HEAD", f"{head}\n")
        changed, is_all_readable = await self._changes()
        if not is_all_readable:
            files.make_readable(self.tree)
            changed, _ = await self._changes()
        kept = dict.fromkeys(path for path in (*changed, *forced) if files.is_file_or_link(self.tree, path))
        gone = [path for path in changed if path not in kept]
        if not (kept or gone or fixed):
            return None
        self.note_index("")
        if entries := {**dict.fromkeys(gone, ABSENT), **fixed}:
            await self.set_entries([f"{entry}\t{path}" for path, entry in entries.items()])
        added = [path for path in kept if path not in fixed]
        for path in gone:
            added += await self.files_of_nested_repository(path)
        if added:
            await self.git("update-index", "--add", "--replace", "-z", "--stdin", input=join_paths(added))
        tree = await self.git("write-tree")
        self.note_index(tree)
        return tree if tree != await self.tree_of(head) else None

    async def _changes(self) -> tuple[list[str], bool]:
        """The changed paths, and whether we may read them all. Git only warns of a folder that it cannot enter."""
        # `git add` would run git inside each submodule, under settings that the agent can write.
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        env, warnings = {**self.env, "GIT_OPTIONAL_LOCKS": "1"}, list[str]()
        status = split_paths(await git_bytes("status", *options, cwd=self.tree, env=env, warnings=warnings))
        present = (self.tree / line[3:] for line in status if "D" not in line[:2])
        is_all_readable = not any("Permission denied" in line for line in warnings) and all(
            os.access(path, os.R_OK, follow_symlinks=False) for path in present
        )
        return [line[3:].rstrip("/") for line in status], is_all_readable

    async def files_of_nested_repository(self, folder: str) -> list[str]:
        """Git would store only a pointer to a commit that nobody else has, so we store the files."""
        if not files.is_folder(self.tree, folder) or not os.path.lexists(self.tree / folder / ".git"):
            return []
        env = {**self.env, "GIT_WORK_TREE": str(self.tree / folder), "GIT_INDEX_FILE": str(self.path / "no-index")}
        found = []
        listed = await git_bytes("ls-files", "-z", "--others", "--exclude-standard", cwd=self.tree / folder, env=env)
        for name in split_paths(listed):
            path = f"{folder}/{name.rstrip('/')}"
            found += [path] if files.is_file_or_link(self.tree, path) else await self.files_of_nested_repository(path)
        return found

    def copy_index(self, name: str) -> dict[str, str]:
        """The environment in which git works on a copy of the index."""
        shutil.copy2(self.path / "index", self.path / name)
        return {"GIT_INDEX_FILE": str(self.path / name)}
