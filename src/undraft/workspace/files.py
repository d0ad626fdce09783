"""File operations inside a folder that an agent has written. None follows a symbolic link below that folder."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def is_plain(top: Path, name: str, kind: int = stat.S_IFREG) -> bool:
    """Whether `name` is a regular file (or another kind), reached through real folders alone."""
    *folders, last = name.split("/")
    if {"", ".", ".."} & {*folders, last}:
        return False
    try:
        for folder in folders:
            top /= folder
            if not stat.S_ISDIR(top.lstat().st_mode):
                return False
        return stat.S_IFMT((top / last).lstat().st_mode) == kind
    except (OSError, ValueError):
        return False


def is_folder(top: Path, name: str) -> bool:
    return is_plain(top, name, stat.S_IFDIR)


def is_file_or_link(top: Path, name: str) -> bool:
    return is_plain(top, name) or is_plain(top, name, stat.S_IFLNK)


def read_text(top: Path, name: str) -> str:
    """A small file's stripped text, or nothing if it is no plain file."""
    if not is_plain(top, name):
        return ""
    with (top / name).open("rb") as file:
        return os.fsdecode(file.read(16 << 20)).strip()


def plain_files(top: Path, folder: str) -> Iterator[str]:
    """Every regular file below `folder`, named from `top`."""
    if is_folder(top, folder):
        for entry in list(os.scandir(top / folder)):
            if entry.is_file(follow_symlinks=False):
                yield f"{folder}/{entry.name}"
            else:
                yield from plain_files(top, f"{folder}/{entry.name}")


def make_folder(top: Path, name: str) -> Path:
    """Make real folders all the way down, in place of whatever else has their names."""
    for part in Path(name).parts:
        top /= part
        if top.is_symlink() or not top.is_dir():
            top.unlink(missing_ok=True)
            top.mkdir(exist_ok=True)
    return top


def write(top: Path, name: str, content: str | bytes | Path, *, drafts: Path | None = None) -> None:
    """Replace a file in one step, with this content or with a copy of that file.

    In a working tree, give a folder for `drafts`, so that no commit can pick up one that a kill left.
    """
    target = make_folder(top, str(Path(name).parent)) / Path(name).name
    # Git passes over names that end so, and we clear them away as stale.
    draft = (drafts or target.parent) / ".undraft.lock"
    remove(draft)
    if isinstance(content, Path):
        shutil.copy2(content, draft)
    else:
        draft.write_bytes(os.fsencode(content))
        if drafts and is_plain(top, name):
            shutil.copymode(target, draft)
    if is_folder(top, name):
        remove(target)
    draft.replace(target)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, read-only folders included, as Go's module cache leaves them."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in list(path.iterdir()):
            remove(child)
        path.rmdir()


def make_readable(path: Path) -> None:
    """Give ourselves the right to read all below `path`. What belongs to another user stays as it is."""
    with suppress(PermissionError):
        mode = path.lstat().st_mode
        needed = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400}.get(stat.S_IFMT(mode), 0)
        if mode & needed != needed:
            path.chmod(mode | needed)
        for child in list(path.iterdir()) if stat.S_ISDIR(mode) else ():
            make_readable(child)


def match(source: Path, top: Path, name: str) -> None:
    """Give `top` the same file as `source` has, or none."""
    if (source / name).exists():
        write(top, name, source / name)
    else:
        remove(top / name)


def remove_irregular(top: Path, folder: str) -> None:
    """Delete the links, pipes and sockets below `folder`, which git would follow or wait on."""
    for entry in list(os.scandir(make_folder(top, folder))):
        if entry.is_dir(follow_symlinks=False):
            remove_irregular(top, f"{folder}/{entry.name}")
        elif not entry.is_file(follow_symlinks=False):
            Path(entry.path).unlink()


def read_inside(top: Path, name: str) -> bytes | None:
    """A file's content, through links only while they stay below `top`."""
    try:
        inside = (top / name).resolve().relative_to(top.resolve()).as_posix()
    except (ValueError, RuntimeError, OSError):
        return None
    return (top / inside).read_bytes() if is_plain(top, inside) else None
