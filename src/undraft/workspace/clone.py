"""The `.git` that the agent works with. We read it as data and write it by hand; git is never run in it."""

import filecmp
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from undraft.workspace import files
from undraft.workspace.git import GitError, git_stream, join_paths, split_paths
from undraft.workspace.shadow import ABSENT, Shadow, conflicted

_ID = re.compile(r"[0-9a-f]{40}")
_UNFINISHED = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "AUTO_MERGE", "SQUASH_MSG", "REBASE_HEAD"),
    *("rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "BISECT_LOG", "BISECT_START"),
)


class Clone:
    def __init__(self, shadow: Shadow) -> None:
        self._shadow = shadow
        self._tree = shadow.tree

    def resolve(self, *names: str) -> str | None:
        """The commit that the first of these refs or state files names."""
        for name in names:
            text = self._read(name)
            if text.startswith("ref: "):
                name = text.removeprefix("ref: ")
                text = self._read(name)
            if found := _ID.match(text or self._packed().get(name, "")):
                return found[0]
        return None

    def is_astray(self, branch: str) -> bool:
        """Whether the agent left the branch, as an unfinished rebase does too, or left a merge open on it."""
        return self._read("HEAD") != f"ref: refs/heads/{branch}" or bool(self._read("MERGE_HEAD"))

    def tips(self) -> set[str]:
        """Every branch, and the stash."""
        loose = [path.removeprefix(".git/") for path in files.plain_files(self._tree, ".git/refs/heads")]
        packed = [name for name in self._packed() if name.startswith("refs/heads/")]
        return {tip for name in (*loose, *packed, "refs/stash") if (tip := self.resolve(name))}

    async def take(self, commit: str, known: str) -> bool:
        """Copy a commit into the shadow, which checks every object. False if the agent left it unreadable."""
        if commit == known:
            return True
        shadow = self._shadow
        self._lend_objects()
        files.remove_irregular(self._tree, ".git/objects")
        env = {**shadow.env, "GIT_OBJECT_DIRECTORY": str(self._tree / ".git/objects")}
        command = ("pack-objects", "--revs", "--local", "--stdout", "--quiet", "--window=0")
        wanted = f"{commit}^{{commit}}\n^{known}\n".encode()
        try:
            with tempfile.TemporaryFile(dir=shadow.path) as pack:
                async with git_stream(*command, cwd=self._tree, env=env, input=wanted) as stream:
                    while chunk := await stream.read(1 << 20):
                        pack.write(chunk)
                pack.seek(0)
                await shadow.git("index-pack", "--stdin", "--strict", input=pack)
            return await shadow.git("cat-file", "-t", commit) == "commit"
        except GitError as error:
            # Nothing is wrong with the commit then, and going on without it would drop it.
            if error.is_disk_full:
                raise
            return False

    async def staged(self, head: str) -> tuple[list[str], list[str]]:
        """What the files alone do not show: paths that the agent added, and ignored ones that it stopped tracking."""
        shadow, env = self._shadow, self._changed_index()
        if not env:
            return [], []
        options = ("--cached", "-z", "--name-status", "--ignore-submodules=all")
        added, untracked = [], []
        # The index may be unreadable, and `check-ignore` fails when it finds nothing.
        with suppress(GitError):
            fields = split_paths(await shadow.git_bytes("diff-index", *options, head, "--", env=env))
            changes = [
                pair
                for pair in zip(fields[::2], fields[1::2], strict=True)
                if files.is_file_or_link(self._tree, pair[1])
            ]
            added = [path for kind, path in changes if kind == "A"]
            if removed := [f"./{path}" for kind, path in changes if kind == "D"]:
                ignored = await shadow.git_bytes(
                    "check-ignore", "--no-index", "-z", "--stdin", input=join_paths(removed)
                )
                untracked = [path[2:] for path in split_paths(ignored)]
        return added, untracked

    async def undo_sparse_checkout(self, head: str) -> None:
        """Bring back the files that one hid, which would otherwise be committed as deleted."""
        if self._read("info/sparse-checkout") and (env := self._changed_index()):
            listed = split_paths(await self._shadow.git_bytes("ls-files", "-z", "-t", env=env))
            hidden = [line[2:] for line in listed if line[0] == "S" and not os.path.lexists(self._tree / line[2:])]
            await self._shadow.index_to(head)
            await self._shadow.git("checkout-index", "--force", "-z", "--stdin", input=join_paths(hidden))
            files.remove(self._tree / ".git/info/sparse-checkout")

    def show(self, head: str, branch: str | None, refs: Mapping[str, str]) -> None:
        """Put the clone on this commit with the shadow's index, and with nothing unfinished."""
        self._lend_objects()
        folder = self._tree / ".git"
        locks = [path for path in files.plain_files(self._tree, ".git/refs") if path.endswith(".lock")]
        for stale in (*folder.glob("*.lock"), *(self._tree / path for path in locks)):
            files.remove(stale)
        if not files.is_plain(self._tree, ".git/config"):
            identity = self._shadow.identity
            user = f"[user]\nname = {_quoted(identity.name)}\nemail = {_quoted(identity.email)}\n"
            self._write("config", f"{self._shadow.config}{user}[gc]\nauto = 0\n[maintenance]\nauto = false\n")
        files.make_folder(folder, "refs/heads")
        for name, commit in {**refs, **({f"refs/heads/{branch}": head} if branch else {})}.items():
            self._write(name, f"{commit}\n")
        if branch:
            # The log of a branch that the agent named like our branch's folder would stop its next commit.
            files.make_folder(folder, str(Path("logs/refs/heads", branch).parent))
        self._write("HEAD", f"ref: refs/heads/{branch}\n" if branch else f"{head}\n")
        files.write(self._tree, ".git/index", self._shadow.path / "index")
        files.match(self._shadow.path, folder, "shallow")
        for name in _UNFINISHED:
            files.remove(folder / name)

    async def show_conflicts(self, commit: str, message: str, stages: list[str]) -> None:
        """Leave things as `git merge` does when it stops."""
        env = self._shadow.copy_index("agents-index")
        cleared = [f"{ABSENT}\t{path}" for path in conflicted(stages)]
        await self._shadow.set_entries([*cleared, *stages], env)
        files.write(self._tree, ".git/index", self._shadow.path / "agents-index")
        self._write("MERGE_MSG", f"{message}\n")
        self._write("MERGE_HEAD", f"{commit}\n")

    def _changed_index(self) -> dict[str, str] | None:
        """The environment in which git reads a copy of the agent's index, unless that is just as we left it."""
        path, theirs = self._shadow.path, self._tree / ".git/index"
        if not files.is_plain(self._tree, ".git/index") or filecmp.cmp(path / "index", theirs):
            return None
        files.write(path, "agents-index", theirs)
        return {"GIT_INDEX_FILE": str(path / "agents-index")}

    def _lend_objects(self) -> None:
        # Git would find the mirror through the shadow, but Git LFS looks only one step far.
        lenders = (self._shadow.path, self._shadow.mirror.path)
        self._write("objects/info/alternates", "".join(f"{lender / 'objects'}\n" for lender in lenders))

    def _packed(self) -> dict[str, str]:
        return {line[41:]: line[:40] for line in self._read("packed-refs").splitlines() if _ID.match(line)}

    def _read(self, name: str) -> str:
        return files.read_text(self._tree, f".git/{name}")

    def _write(self, name: str, text: str) -> None:
        files.write(self._tree, f".git/{name}", text)


def _quoted(value: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", " ".join(value.split())) + '"'
