import asyncio
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from undraft.cli.output import put, put_json
from undraft.operations.waiting.request import WaitRequest
from undraft.operations.waiting.wait import OnProgress, Waiter
from undraft.rules.ci.outcome import Outcome
from undraft.rules.text import plain
from undraft.store.home import Home

_EXIT_CODES = {"green": 0, "red": 1, "wrong_head": 2, "unfinished": 3, "no_ci": 4}


def wait(
    repo: Annotated[str | None, typer.Argument(metavar="OWNER/REPO", help="Default: this checkout's origin.")] = None,
    pr: Annotated[
        int | None, typer.Option(metavar="N", help="A pull request. Its head is followed as it moves.")
    ] = None,
    run: Annotated[int | None, typer.Option(metavar="ID", help="One Actions run.")] = None,
    sha: Annotated[str | None, typer.Option(metavar="HEX", help="A commit. With --pr, the head must be it.")] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="When to give up. Default: ci.timeout, or 60m.")
    ] = None,
    grace: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long CI may take to show up. Default: ci.grace, or 3m.")
    ] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What the last line calls this wait.")] = None,
    fail_fast: Annotated[bool, typer.Option(help="Return at the first certain failure.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as one line of JSON.")] = False,
) -> None:
    """Wait for CI on GitHub; with no arguments, on this checkout's pushed HEAD.

    Exits 0 if it passed, 1 if it failed, 2 for bad arguments or another head, 3 with no verdict, 4 if no CI ran.
    """

    async def wait_for_outcome() -> Outcome:
        request = await WaitRequest.check(
            repo, pr=pr, run=run, sha=sha, timeout=timeout, grace=grace, description=description, fail_fast=fail_fast
        )
        async with Waiter(Home.find()) as waiter:
            with _live_progress() if sys.stderr.isatty() else _progress_lines() as on_progress:
                return await waiter.wait(request, on_progress)

    try:
        outcome = asyncio.run(wait_for_outcome())
    except KeyboardInterrupt:
        typer.echo("Interrupted, with no verdict")
        raise typer.Exit(_EXIT_CODES["unfinished"]) from None
    put_json(outcome.model_dump(mode="json")) if as_json else put("\n".join(_report(outcome)))
    raise typer.Exit(_EXIT_CODES[outcome.status])


def _report(outcome: Outcome) -> Iterator[str]:
    for job in outcome.failed:
        yield plain(f"Failed: {job.name} {job.url}")
        if job.excerpt:
            # The bar keeps a line of the log from passing for ours, or for a `::command`.
            yield textwrap.indent(job.excerpt, "  | ", lambda _: True)
    yield from (plain(f"Note: {note}") for note in outcome.notes)
    yield outcome.summary


@contextmanager
def _progress_lines() -> Iterator[OnProgress]:
    last = ""

    async def print_if_new(_seconds: float, news: str) -> None:
        nonlocal last
        if news != last:
            typer.echo(last := news, err=True)

    yield print_if_new


@contextmanager
def _live_progress() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Reading CI", refresh_per_second=4) as status:

        async def update(seconds: float, news: str) -> None:
            status.update(Text(f"{seconds // 60:.0f}:{int(seconds % 60):02} {news}"))

        yield update
