"""The files in a workspace that are never committed: what `build.copy` brings, and what tools drop."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from undraft.rules.decoding import decode_leniently
from undraft.rules.errors import InputError
from undraft.rules.secrets import secrets_in_file

_MOST_FILES = 10_000
_LARGEST_SETTINGS_FILE = 1 << 18
# People tend to ignore these in their own git settings, which we do not read.
_LITTER = ("__pycache__/", ".DS_Store", "*.egg-info/", "node_modules/", ".venv/", "/venv/")


def matching(checkout: Path, patterns: Sequence[str]) -> list[str]:
    """The files that the patterns name, a folder standing for all below it."""
    found = list(islice(_matching(checkout, patterns), _MOST_FILES + 1))
    if len(found) > _MOST_FILES:
        raise InputError(
            f"build.copy matches over {_MOST_FILES:,} files. Narrow it, and install the rest in build.setup."
        )
    return found


def _matching(checkout: Path, patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
            raise InputError(f"build.copy names {pattern!r}. Give a path or pattern inside the repository.")
        try:
            matches = [checkout / pattern] if (checkout / pattern).exists() else list(checkout.glob(pattern))
        except ValueError as error:
            raise InputError(f"build.copy names {pattern!r}: {error}") from None
        for match in matches:
            for path in match.rglob("*") if match.is_dir() else [match]:
                name = path.relative_to(checkout)
                if path.is_file() and ".git" not in name.parts:
                    yield name.as_posix()


def secrets_of(file: Path) -> list[str]:
    if file.stat().st_size > _LARGEST_SETTINGS_FILE:
        return []
    return secrets_in_file(decode_leniently(file.read_bytes()))


def ignore_rule(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")


def installed(made: Sequence[str]) -> list[str]:
    """The files that set-up made. A virtualenv stands for all that is in it, now or later."""
    virtualenvs = tuple(path.removesuffix("pyvenv.cfg") for path in made if path.endswith("/pyvenv.cfg"))
    return [*virtualenvs, *(path for path in made if not path.startswith(virtualenvs))]


def litter_rules(tree: Path) -> list[str]:
    """Some repositories do commit their `node_modules`."""
    return [rule for rule in _LITTER if not (tree / rule.strip("/")).exists()]
