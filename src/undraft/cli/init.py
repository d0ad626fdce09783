import asyncio
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.output import put, say
from undraft.operations.init import save_commands, suggest_commands
from undraft.operations.places import place_of, require_checkout
from undraft.rules.errors import InputError
from undraft.rules.layers import REPOSITORY_FILE
from undraft.store.home import Home


def init(
    shared: Annotated[bool, typer.Option("--shared", help=f"Save in {REPOSITORY_FILE}, for you to commit.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the commands.")] = False,
) -> None:
    """Propose this repository's set-up and CI commands from its files, and save them in your config.toml.

    Commands that are already set in any settings file are kept.
    """
    asyncio.run(_init(shared, dry_run))


async def _init(shared: bool, dry_run: bool) -> None:
    checkout = await require_checkout(Path.cwd())
    suggestion, place = await suggest_commands(checkout), await place_of(checkout)
    lines = [*(f"set-up: {line}" for line in suggestion.setup), *(f"CI:     {line}" for line in suggestion.ci)]
    if lines:
        put("\n".join(lines))
    if lines and not dry_run:
        saved = save_commands(Home.find(), place, suggestion, shared=shared)
        for key in saved.kept:
            say(f"{key} is already set, and was kept.")
        if saved.written:
            say(f"Saved in {saved.file}." + (" It applies once it is committed on the base branch." if shared else ""))
    if suggestion.ci:
        return
    unknown = "No file here shows how this repository is tested."
    if place.forge == "local":
        raise InputError(
            f'{unknown} Set commands = ["..."] under [ci] in {REPOSITORY_FILE} and commit it, '
            "or pass --ci to `undraft run`."
        )
    say(f"{unknown} A run on GitHub needs no such command: it waits for the pull request's checks.")
