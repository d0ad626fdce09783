"""What a program that runs workspace code may see and change. docs/security.md states the rules."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from undraft.rules.errors import InputError
from undraft.rules.settings import AgentSettings
from undraft.workspace.environment import minimal_environment, named_files
from undraft.workspace.sandboxes import Mount, bubblewrap, seatbelt
from undraft.workspace.toolchains import toolchains

PRIVATE = ".private"
_LINUX_REMEDY = (
    "Install bubblewrap (apt install bubblewrap). On Ubuntu 24.04 and later it also needs an AppArmor profile, "
    "which docs/security.md gives; in a container, it needs user namespaces. "
)
REMEDY = (_LINUX_REMEDY if sys.platform == "linux" else "") + (
    'To run without confinement, set sandbox = "none" under [agent] in your config.toml.'
)


@dataclass(frozen=True)
class Confinement:
    settings: AgentSettings
    tree: Path
    scratch: Path
    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    """Our store and settings. The tree, the scratch folder and what is readable may lie inside."""
    read_only: bool = False

    @property
    def private(self) -> Path:
        """The part of the scratch folder that confined code cannot change, so we can trust what we left there."""
        return self.scratch / PRIVATE

    def private_folder(self, name: str) -> Path:
        folder = self.private / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder


@dataclass(frozen=True)
class Launch:
    """A program to start, with what it needs beyond what every confined program gets."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: tuple[Mount, ...] = ()
    stdin: str = ""
    helpers: tuple[Path, ...] = ()
    """Programs that it will start, and that may not be on PATH."""


def uses_bubblewrap(settings: AgentSettings) -> bool:
    return settings.sandbox != "none" and sys.platform != "darwin"


def confine(launch: Launch, confinement: Confinement) -> tuple[list[str], dict[str, str]]:
    """The command line and the whole environment that run `launch` under `confinement`."""
    settings = confinement.settings
    home, tmp = confinement.private_folder("home"), confinement.private_folder("tmp")
    env = minimal_environment(settings) | {"PWD": str(confinement.tree)} | dict(launch.env)
    if not uses_bubblewrap(settings):
        # The real home folder stays in place here, so git and gh are pointed away from the user's credentials.
        env |= {"GIT_CONFIG_GLOBAL": str(home / ".gitconfig"), "GH_CONFIG_DIR": str(home / "gh")}
    if settings.sandbox == "none":
        return list(launch.argv), env

    mounts = _mounts(launch, confinement, env)
    if sys.platform == "darwin":
        caches = {name: str(home / name.lower()) for name in ("XDG_CACHE_HOME", "npm_config_cache", "PIP_CACHE_DIR")}
        mounts += [Mount(home, home, writable=True), Mount(tmp, tmp, writable=True)]
        return [*seatbelt(mounts, Path.home()), *launch.argv], env | caches | {"TMPDIR": str(tmp)}

    program = shutil.which("bwrap")
    if not program:
        raise InputError(f"Agents run confined, but bwrap is not on PATH. {REMEDY}")
    # Some containers give a user the root folder for a home, and nothing can be mounted over that.
    env["HOME"] = "/home/undraft" if Path.home() == Path("/") else str(Path.home())
    stand_ins = {Path("/tmp"): tmp, Path("/var/tmp"): tmp, Path(env["HOME"]): home}
    mounts = [Mount(target, source, writable=True) for target, source in stand_ins.items()] + mounts
    return [program, *bubblewrap(mounts, confinement.tree), *launch.argv], env


def _mounts(launch: Launch, confinement: Confinement, env: Mapping[str, str]) -> list[Mount]:
    """Of two mounts at one place the later wins, and a deeper one wins over both."""
    tree, scratch = confinement.tree, confinement.scratch
    programs = [Path(word) for word in launch.argv if os.path.isabs(word) and os.path.isfile(word)]  # noqa: PTH113, PTH117
    programs += launch.helpers
    wanted = [
        *toolchains([Path(folder) for folder in env["PATH"].split(os.pathsep)], programs, avoid=(tree, scratch)),
        *named_files(env),
        *(Path(folder).expanduser().absolute() for folder in confinement.settings.expose),
    ]
    # Confined code can plant a link wherever it writes, so nothing in those places is followed.
    shown = [path for path in wanted if not path.is_relative_to(tree) and not path.is_relative_to(scratch)]
    places = [
        *(Mount(path, path) for path in shown),
        *(Mount(path, None) for path in confinement.hidden),
        *(Mount(path, path) for path in confinement.readable if not path.is_relative_to(scratch)),
        Mount(scratch, scratch, writable=True),
        Mount(confinement.private, None),
        Mount(tree, tree, writable=not confinement.read_only),
    ]
    # Programs reach a place by the name that we were given, and by its real name.
    real = [(mount, Mount(mount.target.resolve(), mount.source, mount.writable)) for mount in places]
    return [*(mount for pair in real for mount in pair), *launch.mounts]
