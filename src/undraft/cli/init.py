import asyncio
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.output import put, say
from undraft.operations.init import save_commands, suggest_commands
from undraft.operations.places import places_of, require_checkout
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
    suggestion = await suggest_commands(checkout)
    if not suggestion.ci:
        raise InputError(
            "No file here shows how this repository is tested. "
            f'Set commands = ["..."] under [ci] in {REPOSITORY_FILE} and commit it, or pass --ci to `undraft run`.'
        )
    put("\n".join([*(f"set-up: {line}" for line in suggestion.setup), *(f"CI:     {line}" for line in suggestion.ci)]))
    if dry_run:
        return
    file, kept = save_commands(Home.find(), (await places_of(checkout))[0], suggestion, shared=shared)
    for key in kept:
        say(f"{key} is already set, and was kept.")
    say(f"Saved in {file}." + (" It applies once it is committed on the base branch." if shared else ""))
