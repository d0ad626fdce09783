import hashlib
import os
import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from undraft.rules.errors import InputError, NotFoundError
from undraft.workspace import files
from undraft.workspace.git import Environment, GitError, Remote, git, git_bytes, locked, split_paths
from undraft.workspace.transport import Transport, far_end

_MOST_PACKS = 40
# Every fetch is kept as a pack, which appears whole or not at all: a commit that is here has its files too.
_CONFIG = "[core]\nrepositoryformatversion = 0\nbare = true\n[fetch]\nunpackLimit = 1\n"
# A commit's own attributes may neither hide a file from a diff nor change what a reviewer reads.
_ATTRIBUTES = "* !diff -filter -text -ident !eol !working-tree-encoding\n"
_BAD_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[/-]|[/.]$|^$")


class Mirror:
    """A bare cache of one repository, shared by every run and process. It holds only what the forge has held.

    No object is ever deleted from it, because workspaces borrow its objects.
    """

    def __init__(self, path: Path, remote: Callable[[], Awaitable[Remote]], host: str) -> None:
        self.path = path.absolute()
        self.transport = Transport(remote, host)

    async def fetch(self, *branches: str) -> dict[str, str | None]:
        """Each branch's tip on the forge now, or None where it has no such branch."""
        # Unlike a name, a pattern may match nothing, so one round trip answers for absent branches too.
        refspecs = [f"+refs/heads/{branch}*:{_ref(branch)}*" for branch in dict.fromkeys(branches)]
        async with self._writing():
            if refspecs:
                await self._fetch(*refspecs)
            return {branch: self.last_tip(branch) for branch in branches}

    async def fetch_pull(self, number: int) -> str:
        async with self._writing():
            await self._fetch(f"+refs/pull/{number}/head:refs/pull/{number}/head")
            return files.read_text(self.path, f"refs/pull/{number}/head")

    async def fetch_commit(self, commit: str) -> bool:
        if await self.has(commit):
            return True
        if not re.fullmatch(r"[0-9a-f]{40}", commit):
            return False
        async with self._writing():
            try:
                await self._fetch(f"+{commit}:refs/commits/latest")
            except NotFoundError:
                return False
        return True

    def last_tip(self, branch: str) -> str | None:
        """The branch's tip when it was last fetched or pushed."""
        return files.read_text(self.path, _ref(branch)) or None

    async def receive(self, source: Path, branch: str, head: str, known: Sequence[str]) -> None:
        """Take in a commit that was just pushed from the repository at `source`, without asking the forge for it."""
        wanted = "".join([f"{head}\n", *(f"^{commit}\n" for commit in known)]).encode()
        async with self._writing():
            pack = ("pack-objects", "--revs", "--local", "--non-empty", "--quiet", str(self.path / "objects/pack/pack"))
            await git(*pack, cwd=source, env={"GIT_DIR": str(source)}, input=wanted)
            files.write(self.path, _ref(branch), f"{head}\n")

    async def has(self, commit: str) -> bool:
        try:
            await self.git("cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
        except GitError:
            return False
        return True

    async def read_file(self, commit: str, path: str) -> bytes | None:
        try:
            return await self.git_bytes("cat-file", "blob", "--end-of-options", f"{commit}:{path}")
        except GitError:
            if await self.has(commit):
                return None
            raise

    async def list_files(self, commit: str, folder: str = "") -> list[str]:
        """Paths from the repository's root."""
        within = [f":(literal){folder.rstrip('/')}/"] if folder else []
        return split_paths(await self.git_bytes("ls-tree", "-rz", "--name-only", "--end-of-options", commit, *within))

    async def merge_base(self, a: str, b: str) -> str:
        try:
            return await self.git("merge-base", "--end-of-options", a, b)
        except GitError as error:
            if error.code != 1:
                raise
            raise GitError(
                f"{a[:7]} and {b[:7]} share no history. In a shallow clone, run `git fetch --unshallow`."
            ) from None

    async def is_ancestor(self, a: str, b: str) -> bool:
        return await is_ancestor(self.git, a, b)

    async def changed_paths(self, a: str, b: str) -> list[str]:
        return await changed_paths(self.git_bytes, a, b)

    async def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files as they are stored. A symbolic link becomes a plain file that names its target."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_WORK_TREE": str(folder.absolute()), "GIT_INDEX_FILE": f"{scratch}/index"}
            await self.git_bytes("-c", "core.symlinks=false", "read-tree", "--reset", "-u", commit, env=env)

    async def git(self, *args: str) -> str:
        return (await self.git_bytes(*args)).decode(errors="replace").strip()

    async def git_bytes(self, *args: str, env: Environment | None = None) -> bytes:
        return await git_bytes(*args, cwd=self.path, env={"GIT_DIR": str(self.path), **(env or {})})

    async def _fetch(self, *refspecs: str) -> None:
        async def fetch(remote: Remote) -> None:
            options = ("--quiet", "--prune", "--no-tags", "--update-shallow", "--no-auto-gc", "--no-recurse-submodules")
            far = far_end(remote, "upload-pack")
            await self.git_bytes("fetch", *options, *far, "--", remote.url, *refspecs, env=remote.env)

        await self.transport.reach(fetch)
        if len(list(self.path.glob("objects/pack/*.pack"))) > _MOST_PACKS:
            # A geometric repack joins the small packs whole, without asking what is reachable.
            await self.git("repack", "-d", "-n", "--quiet", "--geometric=2")

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        async with locked(self.path / "undraft-lock"):
            if not (self.path / "HEAD").exists():
                for folder in ("objects/pack", "refs", "lfs/objects", "modules"):
                    files.make_folder(self.path, folder)
                files.write(self.path, "config", _CONFIG)
                files.write(self.path, "info/attributes", _ATTRIBUTES)
                files.write(self.path, "HEAD", "ref: refs/heads/none\n")
            # The marker outlives only a writer that died, so the search for its litter is rarely paid for.
            marker = self.path / "undraft-writing"
            if marker.exists():
                for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/*tmp[_-]*", "objects/pack/*.keep"):
                    for stale in list(self.path.glob(pattern)):
                        stale.unlink()
            marker.touch()
            yield
            marker.unlink()


def _ref(branch: str) -> str:
    """A name of our own, since `a` and `a/b`, or `a` and `A`, cannot always be files side by side."""
    if _BAD_BRANCH.search(branch):
        raise InputError(f"{branch!r} is not a valid branch name.")
    return f"refs/branches/{hashlib.sha256(os.fsencode(branch)).hexdigest()[:20]}/tip"


async def is_ancestor(run: Callable[..., Awaitable[object]], a: str, b: str) -> bool:
    try:
        if a != b:
            await run("merge-base", "--is-ancestor", "--end-of-options", a, b)
    except GitError as error:
        if error.code != 1:
            raise
        return False
    return True


async def changed_paths(run: Callable[..., Awaitable[bytes]], a: str, b: str) -> list[str]:
    return split_paths(await run("diff-tree", "-r", "-z", "--name-only", "--end-of-options", a, b, "--"))
