import asyncio
import shlex
import shutil
import sys
from typing import Annotated, Literal

import typer

from undraft.cli.output import say
from undraft.cli.run import start
from undraft.operations.demo import demo_request


def demo(
    agent: Annotated[
        Literal["claude", "codex"] | None, typer.Option(help="A real agent, on your account, instead of the script.")
    ] = None,
) -> None:
    """Run the real engine on a sample repository in a temporary folder. It needs no account."""
    raise typer.Exit(asyncio.run(_demo(agent)))


async def _demo(agent: str | None) -> int:
    request = await demo_request(agent)
    say(f"Made a repository with a bug and its tests in {request.folder}")
    if not agent:
        say("The agent is SCRIPTED: it plays back fixed edits and calls no model. Git, CI and the engine are real.")
    code = await start(request, is_free=not agent)
    program = "undraft" if shutil.which("undraft") else shlex.quote(sys.argv[0])
    say(f"\nLook around:\n  cd {shlex.quote(str(request.folder))}\n  {program} show")
    return code
