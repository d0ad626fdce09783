"""Proposing a repository's set-up and CI commands, and saving them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from undraft.actions.settings import settings_from
from undraft.rules.decoding import decode, decode_leniently
from undraft.rules.layers import REPOSITORY_FILE, check_layer, parse_toml, run_settings
from undraft.rules.suggestions import TELLING_FILES, Suggestion, suggest
from undraft.rules.tickets import Place
from undraft.store.home import Home
from undraft.workspace.checkout import Checkout
from undraft.workspace.git import git_bytes, split_paths, users_settings


@dataclass
class Saved:
    file: Path
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


async def suggest_commands(checkout: Checkout) -> Suggestion:
    paths = split_paths(await git_bytes("ls-files", "-z", cwd=checkout.root, env=users_settings()))
    present = [name for name in TELLING_FILES if (checkout.root / name).is_file()]
    return suggest(paths, {name: decode_leniently((checkout.root / name).read_bytes()) for name in present})


def save_commands(home: Home, place: Place, suggestion: Suggestion, *, shared: bool) -> Saved:
    """Write the keys that no file sets yet, keeping all else."""
    import tomlkit  # Every run checks for suggestions, and only `init` writes.

    repository_file = Path(place.checkout or "") / REPOSITORY_FILE
    file, table = (repository_file, ()) if shared else (home.config, ("repo", place.name))
    theirs = check_layer(REPOSITORY_FILE, parse_toml(REPOSITORY_FILE, _content(repository_file)), is_users=False)
    mine = settings_from(home, [place.repository, place.checkout or ""], _content(repository_file), {})
    current = (run_settings(theirs) if shared else mine).model_dump()
    document, saved = tomlkit.parse(decode(str(file), _content(file))), Saved(file)
    for section, key, commands in (("build", "setup", suggestion.setup), ("ci", "commands", suggestion.ci)):
        if commands and current[section][key]:
            saved.kept.append(f"{section}.{key}")
        elif commands:
            parent: Any = document
            for name in table:
                parent = parent.setdefault(name, tomlkit.table(is_super_table=True))
            parent.setdefault(section, tomlkit.table())[key] = list(commands)
            saved.written.append(f"{section}.{key}")
    if saved.written:
        _replace(file, tomlkit.dumps(document))
    return saved


def _replace(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file = file.resolve()
    staged = file.with_name(f".{file.name}.new")
    staged.touch(file.stat().st_mode if file.exists() else 0o644)
    staged.write_bytes(text.encode())
    staged.replace(file)


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""
