"""A person's word. With no server running, the command then drives the run itself."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.driving import drive_and_report
from undraft.cli.output import AsJson, RunName
from undraft.engine.connections import Connections
from undraft.operations import answer
from undraft.operations.look import find_run
from undraft.rules.errors import InputError
from undraft.store.home import Home
from undraft.store.journal import Journal
from undraft.store.store import Store

Word = Callable[[Journal, Connections], Awaitable[None] | None]


def resume(
    run: RunName = None,
    release: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Push a file that the secret scan left out. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Continue a run: read CI and settings afresh, pass a story's checkpoint, and at a cap grant one more allowance."""
    raise typer.Exit(say_and_drive(run, lambda journal, to: answer.resume(journal, to, release or ()), as_json))


def approve(run: RunName = None, as_json: AsJson = False) -> None:
    """Approve the gate that the run shows: a plan, a checkpoint, an edited ticket, or its head, even if red."""
    raise typer.Exit(say_and_drive(run, lambda journal, _: answer.approve(journal), as_json))


def reply(
    words: Annotated[list[str], typer.Argument(metavar="[RUN] TEXT", help="Quote the text.")], as_json: AsJson = False
) -> None:
    """Answer the run's question, comment on its plan, or tell the implementer what to change.

    For example: undraft reply "Round down", or, to name the run, undraft reply 42 "Round down".
    """
    if len(words) > 2:
        raise InputError('Put the text in quotes: undraft reply [RUN] "TEXT".')
    run, text = words if words[1:] else (None, words[0])

    def word(journal: Journal, _: Connections) -> None:
        names = (journal.run.id, journal.run.ticket.name, journal.run.branch)
        if not run and (text in names or (len(text or "") > 3 and journal.run.id.startswith(text or ""))):
            raise InputError(f'{text} names the run. Add what you want to say: undraft reply {text} "TEXT".')
        answer.reply(journal, text or "")

    raise typer.Exit(say_and_drive(run, word, as_json))


def resolve(
    run: RunName = None,
    text: Annotated[str | None, typer.Argument(metavar="NOTE", help="The same as --note, after RUN.")] = None,
    note: Annotated[str, typer.Option("--note", "-m", metavar="TEXT", help="What the agent should know.")] = "",
    as_json: AsJson = False,
) -> None:
    """Re-arm the story that blocks a run. A sentinel is set aside, so that its story is planned afresh."""
    said = "\n\n".join(filter(None, [text, note]))
    raise typer.Exit(say_and_drive(run, lambda journal, _: answer.resolve(journal, said), as_json))


def cancel(run: RunName = None, as_json: AsJson = False) -> None:
    """Stop a run for good. Its agent is ended, and its work is committed and pushed."""
    say_and_drive(run, lambda journal, _: answer.cancel(journal), as_json)


def say_and_drive(name: str | None, word: Word, as_json: bool) -> int:
    async def go() -> int:
        async with Connections(Store.open(Home.find())) as connections:
            journal = await find_run(connections.store, name, Path.cwd())
            if saying := word(journal, connections):
                await saying
            return await drive_and_report(journal, connections, as_json=as_json)

    return asyncio.run(go())
