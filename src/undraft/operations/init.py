"""Proposing a repository's set-up and CI commands, and saving them."""

from pathlib import Path
from typing import Any

from undraft.rules.layers import parse_toml
from undraft.rules.suggestions import TELLING_FILES, Suggestion, suggest
from undraft.workspace.checkout import Checkout
from undraft.workspace.git import git_bytes, split_paths, users_settings


async def suggest_commands(checkout: Checkout) -> Suggestion:
    paths = split_paths(await git_bytes("ls-files", "-z", cwd=checkout.root, env=users_settings()))
    present = [name for name in TELLING_FILES if (checkout.root / name).is_file()]
    return suggest(paths, {name: (checkout.root / name).read_text("utf-8-sig", "replace") for name in present})


def save_commands(file: Path, table: tuple[str, ...], suggestion: Suggestion) -> list[str]:
    """Write under `table` the keys that are not set yet, keeping all else in the file. Returns those it left alone."""
    import tomlkit  # Every run checks for suggestions, and only `init` writes.

    content = file.read_bytes() if file.exists() else b""
    parse_toml(str(file), content)
    document, kept = tomlkit.parse(content.decode("utf-8-sig")), []
    for section, key, commands in (("build", "setup", suggestion.setup), ("ci", "commands", suggestion.ci)):
        if not commands:
            continue
        place: Any = document
        for name in table:
            place = place.setdefault(name, tomlkit.table(is_super_table=True))
        if place.setdefault(section, tomlkit.table()).setdefault(key, list(commands)) != list(commands):
            kept.append(f"{section}.{key}")
    file.parent.mkdir(parents=True, exist_ok=True)
    file = file.resolve()
    staged = file.with_name(f".{file.name}.new")
    staged.touch(file.stat().st_mode if file.exists() else 0o644)
    staged.write_bytes(tomlkit.dumps(document).encode())
    staged.replace(file)
    return kept
