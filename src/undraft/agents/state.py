"""An agent CLI's own folder, as a confined call sees it."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from undraft.rules.secrets import secrets_in_file
from undraft.workspace.confine import Confinement
from undraft.workspace.sandboxes import Mount

# What either CLI would later run or obey. macOS has no stand-in folders, so there these must be named.
_OBEYED = ("plugins", "hooks", "hooks.json", "commands", "skills", "rules", "local", "packages", ".env")
_LOGIN_CHARACTERS = 100_000


def state_mounts(
    confinement: Confinement, login: Path, *, shown: Iterable[str | Path], rewritten: Mapping[Path, str]
) -> tuple[Mount, ...]:
    """An empty folder of this run's own stands in for the login's, so no other project's transcript is in sight.

    The login is the real file, because a refreshed token must reach the user's other sessions. `shown` names more
    real entries, read-only. `rewritten` holds the text of settings files, less the secrets that they keep for hooks
    and MCP servers.
    """
    folder = login.parent
    mounts = [Mount(folder, confinement.private_folder(f"state-{login.name}"), writable=True)]
    mounts.append(Mount(login, login, writable=True))
    mounts += [Mount(folder / name, folder / name) for name in shown]
    if sys.platform == "darwin":
        mounts += [Mount(folder / name, folder / name) for name in _OBEYED]
    for path, text in rewritten.items():
        copy = confinement.private_folder("settings") / path.name
        copy.write_text(text, encoding="utf-8")
        mounts.append(Mount(path, copy))
    return tuple(mounts)


def state_secrets(login: Path, *settings: Mapping[str, object]) -> list[str]:
    texts = [read_settings(login, _LOGIN_CHARACTERS), *(json.dumps(table, default=str) for table in settings)]
    return [secret for text in texts for secret in secrets_in_file(text)]


def variables(names: re.Pattern[str], among: Mapping[str, str] = os.environ) -> dict[str, str]:
    return {name: value for name, value in among.items() if value and names.fullmatch(name)}


def read_settings(path: Path, limit: int = -1) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(limit)
