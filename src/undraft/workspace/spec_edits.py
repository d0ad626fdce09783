"""What a person has changed in the spec folder of their checkout, and merging it into another tree."""

import hashlib
import io
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from undraft.rules.errors import InputError
from undraft.rules.stories.documents import MAX_BYTES
from undraft.rules.stories.schedule import Files
from undraft.rules.stories.spec import Spec
from undraft.workspace import files
from undraft.workspace.checkout import Checkout
from undraft.workspace.git import GitError, git_bytes, split_paths, users_settings
from undraft.workspace.mirror import Mirror

_ABSENT = "absent"


@dataclass(frozen=True)
class Tree:
    """Files that an agent may have written, so no link leads out of them."""

    root: Path

    def read(self, path: str) -> bytes | None:
        # Resolving links costs more than reading, and few files have one on their way.
        is_plain = files.is_plain(self.root, path)
        return (self.root / path).read_bytes() if is_plain else files.read_inside(self.root, path)

    def names(self, folder: str) -> list[str]:
        is_folder = not folder or files.is_folder(self.root, folder)
        return [entry.name for entry in os.scandir(self.root / folder)] if is_folder else []


@dataclass(frozen=True)
class Snapshot:
    contents: dict[str, bytes | None]

    def read(self, path: str) -> bytes | None:
        return self.contents.get(path)

    def names(self, folder: str) -> list[str]:
        places = (path.rpartition("/") for path, content in self.contents.items() if content is not None)
        return [name for parent, _, name in places if parent == folder]


@dataclass(frozen=True)
class Edit:
    before: bytes | None
    after: bytes | None


async def read_spec(mirror: Mirror, commit: str | None, spec: Spec) -> Snapshot:
    """The spec's part of a commit, in two calls to git however many stories it has."""
    if not commit:
        return Snapshot({})
    within = f":(literal){spec.folder or spec.listing}"
    listed = split_paths(await mirror.git_bytes("ls-tree", "-rz", "--end-of-options", commit, within))
    # Links and submodules have other modes.
    blobs = {entry.partition("\t")[2]: entry.split()[2] for entry in listed if entry.startswith("100")}
    wanted, env = "".join(f"{blob}\n" for blob in blobs.values()).encode(), {"GIT_DIR": str(mirror.path)}
    batch = io.BytesIO(await git_bytes("cat-file", "--batch=%(objectsize)", cwd=mirror.path, env=env, input=wanted))
    return Snapshot({path: batch.read(int(batch.readline()) + 1)[:-1] for path in blobs})


async def find_edits(
    checkout: Checkout, spec: Spec, mirror: Mirror, seen: Mapping[str, bytes | None]
) -> dict[str, Edit]:
    """Since the fork from the base, or since `seen`.

    On another branch, what differs is not an edit, except in untracked files, which follow the person there.
    """
    root, within = checkout.root, spec.folder or spec.listing
    if not (root / spec.listing).is_file():
        return {}
    present = await checkout.files(within)
    if is_elsewhere := await checkout.branch() != spec.checkout_branch:
        present = sorted(set(present).difference(await checkout.tracked_files(within)))
    for path in present:
        if files.is_plain(root, path) and (root / path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB. Split it, or have git ignore it.")
    before = (await read_spec(mirror, spec.fork, spec)).contents | dict(seen)
    edits = {
        path: Edit(before.get(path), Tree(root).read(path))
        for path in sorted(present if is_elsewhere else {*present, *before})
        if not (root / path).is_symlink()
    }
    return {path: edit for path, edit in edits.items() if _unix(edit.before) != _unix(edit.after)}


async def refuse_stranded_edits(checkout: Checkout, spec: Spec, branch: str) -> None:
    """Whoever checked out the run's branch and edited a plan there expects the run to see it."""
    if not checkout.root.is_dir() or await checkout.branch() != branch:
        return
    edited = ("diff", "-z", "--name-only", "HEAD", "--", f":(literal){spec.folder or spec.listing}")
    if paths := split_paths(await git_bytes(*edited, cwd=checkout.root, env=users_settings())):
        raise InputError(
            f"your checkout is on {branch}, with uncommitted edits to {', '.join(paths[:5])}. "
            "Commit them, and push if the forge is not local; or discard them. Then switch back"
        )


async def merge_edits(edits: Mapping[str, Edit], tree: Files) -> tuple[dict[str, bytes | None], list[str]]:
    """The files to write in `tree`, or to delete, and those that conflict."""
    contents: dict[str, bytes | None] = {}
    conflicts = []
    for path, edit in edits.items():
        ours = tree.read(path)
        if _unix(ours) == _unix(edit.after):
            continue
        if _unix(ours) == _unix(edit.before):
            contents[path] = edit.after
        elif merged := await _merge_lines(ours, edit):
            contents[path] = merged
        else:
            conflicts.append(path)
    return contents, conflicts


def keep(records: Path, content: bytes | None) -> str:
    """Save one side of a later merge among a run's records. Returns its digest."""
    if content is None:
        return _ABSENT
    digest = hashlib.sha256(content).hexdigest()
    files.write(records, f"spec/{digest}", content)
    return digest


def recall(records: Path, digests: Mapping[str, str]) -> dict[str, bytes | None]:
    return {path: Tree(records).read(f"spec/{digest}") for path, digest in digests.items()}


async def _merge_lines(ours: bytes | None, edit: Edit) -> bytes | None:
    if ours is None or edit.before is None or edit.after is None:
        return None
    sides = {"ours": ours, "before": edit.before, "after": edit.after}
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in sides.items():
            Path(scratch, name).write_bytes(content.replace(b"\r\n", b"\n"))
        try:
            merged = await git_bytes("merge-file", "--stdout", *sides, cwd=Path(scratch))
        except GitError:
            return None
    return merged.replace(b"\n", b"\r\n") if b"\r\n" in ours else merged


def _unix(content: bytes | None) -> bytes | None:
    """A checkout may have other line endings than its repository."""
    return content and content.replace(b"\r\n", b"\n")
