"""Which folders the programs on PATH need, without the secrets that often lie next to them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from undraft.workspace.sandboxes import SYSTEM

# Folders under the home folder whose programs keep the rest of themselves somewhere else.
_COMPANIONS = {
    ".cargo/bin": (".rustup",),
    ".local/bin": (".local/lib",),
    ".volta/bin": (".volta",),
    ".asdf/shims": (".tool-versions",),
    ".local/share/mise/shims": (".tool-versions", ".config/mise"),
}
_MAX_LINKS = 16


def toolchains(path: Iterable[Path], programs: Iterable[Path], avoid: Iterable[Path]) -> list[Path]:
    """What must be readable for `programs`, and those in the folders of `path`, to run."""
    home = Path.home()
    skipped = (*SYSTEM, *avoid)
    needed: dict[Path, None] = {}
    seen: set[Path] = set()

    def add_folder(folder: Path) -> None:
        if folder in seen or not os.access(folder, os.R_OK | os.X_OK) or _is_shared(folder, home):
            return
        seen.add(folder)
        if not any(folder.resolve().is_relative_to(place) or folder.is_relative_to(place) for place in skipped):
            needed[_installation(folder, home)] = None
            with suppress(NotADirectoryError), os.scandir(folder) as entries:
                for link in [entry.path for entry in entries if entry.is_symlink()]:
                    add_program(Path(link))
        for name, companions in _COMPANIONS.items():
            if folder == home / name:
                needed.update(dict.fromkeys(home / companion for companion in companions))

    def add_program(program: Path) -> None:
        for step in _links(program) if os.access(program, os.R_OK) and program.is_file() else ():
            if step.parent.name == "bin" or "node_modules" in step.parts:
                add_folder(step.parent)
            needed[step] = None

    for folder in path:
        add_folder(folder)
        add_folder(folder.resolve())
    for program in programs:
        add_program(program)
    return [place for place in needed if not any(parent in needed for parent in place.parents)]


def _installation(folder: Path, home: Path) -> Path:
    if "node_modules" in folder.parts:
        return Path(*folder.parts[: folder.parts.index("node_modules") + 1])
    prefix = folder.parent
    if _is_shared(prefix, home) or prefix == home / ".local":
        return folder
    # ~/.cargo and ~/.docker keep tokens beside bin/, and a checkout with a bin/ and a lib/ may hold a .env file.
    has_libraries = any((prefix / name).is_dir() for name in ("lib", "libexec")) and not (prefix / ".git").exists()
    return prefix if folder.name == "shims" or (folder.name == "bin" and has_libraries) else folder


def _is_shared(folder: Path, home: Path) -> bool:
    return home.is_relative_to(folder) or folder in (Path("/tmp"), Path("/var"), Path("/var/tmp"), Path("/run"))


def _links(program: Path) -> Iterator[Path]:
    """The program's name, and each name that it leads through."""
    for _ in range(_MAX_LINKS):
        yield program
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
