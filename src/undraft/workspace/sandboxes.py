"""One list of mounts, put into the words of bubblewrap (Linux) and sandbox-exec (macOS)."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A read-only mount does not stop a connection to a socket in it, so /run, /var and the rest are left out altogether.
SYSTEM = tuple(
    Path(folder)
    for folder in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys"),
        *("/nix/store", "/gnu/store", "/var/lib/ca-certificates"),
    )
)


@dataclass(frozen=True)
class Mount:
    """`source` appears at `target`. With no source, `target` is hidden."""

    target: Path
    source: Path | None
    writable: bool = False


def bubblewrap(mounts: Iterable[Mount], cwd: Path) -> list[str]:
    """bwrap's arguments, up to the command. The network is shared: agents need their model."""
    resolver = Path("/etc/resolv.conf").resolve()
    system = [Mount(path, path) for path in (*SYSTEM, resolver)]
    arguments = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--dev", "/dev", "--proc", "/proc"]
    sealed = ["/"]
    placed: dict[Path, Mount] = {}
    for mount in _outermost_first([*system, *mounts]):
        target, source = mount.target, mount.source
        around = next((placed[parent] for parent in target.parents if parent in placed), None)
        showing = around is not None and around.source is not None and not around.writable
        if not (source or target).exists() or (showing and not mount.writable and source and _is_same(source, target)):
            continue
        if source is None and (around is None or around.source is None):
            continue
        if showing and target != target.resolve() and around and around.target == around.target.resolve():
            continue  # The link is visible, and the place it leads to has a mount of its own.
        is_folder = (source or target).is_dir()
        if around and around.source and around.writable:
            _clear_the_way(around.source, target.relative_to(around.target), is_folder)
        if source is None and is_folder:
            arguments += ["--tmpfs", str(target)]
            sealed.append(str(target))
        else:
            arguments += ["--bind" if mount.writable else "--ro-bind", str(source or "/dev/null"), str(target)]
        placed[target] = mount
    for folder in sealed:
        arguments += ["--remount-ro", folder]
    return [*arguments, "--chdir", str(cwd), "--"]


def seatbelt(mounts: Iterable[Mount], home: Path) -> list[str]:
    """sandbox-exec's command line. It cannot put one folder in another's place, so only targets count."""
    rules = [
        "(version 1)",
        "(allow default)",
        '(deny file-write*) (allow file-write* (subpath "/dev"))',
        "(deny network-outbound (remote unix-socket))",
        '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
        "(deny appleevent-send) (deny lsopen) (deny job-creation)",
        "(deny signal) (allow signal (target same-sandbox))",
    ]
    for mount in _outermost_first([Mount(home, None), *mounts]):
        place = f"(subpath {json.dumps(str(mount.target.resolve()), ensure_ascii=False)})"
        rules.append(f"({'allow' if mount.source else 'deny'} file-read-data {place})")
        rules.append(f"({'allow' if mount.writable else 'deny'} file-write* {place})")
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules)]


def _outermost_first(mounts: Iterable[Mount]) -> list[Mount]:
    return sorted({mount.target: mount for mount in mounts}.values(), key=lambda mount: len(mount.target.parts))


def _is_same(source: Path, target: Path) -> bool:
    return source.resolve() == target.resolve()


def _clear_the_way(folder: Path, mount_point: Path, is_folder: bool) -> None:
    """bwrap makes mount points from outside the sandbox, so it must not meet a link that confined code left."""
    for depth, name in enumerate(mount_point.parts, start=1):
        folder /= name
        needs_folder = is_folder or depth < len(mount_point.parts)
        if folder.is_symlink() or (needs_folder and not folder.is_dir()):
            folder.unlink(missing_ok=True)
        elif not needs_folder and folder.is_dir():
            shutil.rmtree(folder)
