"""Finds the real programs and published schemas that tests use."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

TOOLS = Path(__file__).resolve().parents[2] / ".tools"

_SYSTEM_PACKAGES = {"bwrap": "bubblewrap", "chromium": "chromium", "git-lfs": "git-lfs", "ssh": "openssh-client"}


def program(name: str) -> Path:
    """The pinned copy in `.tools`, or else the one on PATH."""
    folders = [str(TOOLS / "conda" / "bin"), str(TOOLS / "node_modules" / ".bin"), *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else _missing(name)


def node_package(name: str) -> Path:
    folder = TOOLS / "node_modules" / name
    return folder if folder.is_dir() else _missing(name)


def _missing(name: str) -> NoReturn:
    command = f"apt-get install {_SYSTEM_PACKAGES[name]}" if name in _SYSTEM_PACKAGES else "scripts/check"
    message = f"{name} is missing. Install it with `{command}`."
    # A skip in CI would let a whole class of tests go unrun unnoticed.
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
