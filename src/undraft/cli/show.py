import asyncio
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.output import AsJson, RunName, put, put_json, say
from undraft.operations.logs import LogReader
from undraft.operations.look import describe_run, find_run
from undraft.rules.events import Reviewed
from undraft.rules.report import spell_finding
from undraft.store.home import Home
from undraft.store.journal import Journal
from undraft.store.store import Store

_FOLLOW_SECONDS = 0.2


def show(run: RunName = None, as_json: AsJson = False) -> None:
    """Show one run: its timeline, verdicts, findings and cost."""
    journal = _find(run)
    put_json(describe_run(journal)) if as_json else put("\n".join(_page(journal)))


def logs(
    run: RunName = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run rests.")] = False,
) -> None:
    """Print the output of each of a run's agent calls."""
    journal, reader, current = _find(run), LogReader(), None
    while True:
        is_last = not follow or journal.run.is_at_rest
        for call, text in reader.read_new(journal.run):
            if call is not current:
                put(f"==> call {call.number}: {call.role}, by {call.agent} ({call.log})")
            current = call
            put(text.removesuffix("\n"))
        if is_last:
            break
        time.sleep(_FOLLOW_SECONDS)
        journal.refresh()
    if not journal.run.calls:
        say(f"Run {journal.run.id} has called no agent.")


def _find(name: str | None) -> Journal:
    return asyncio.run(find_run(Store.open(Home.find()), name, Path.cwd()))


def _page(journal: Journal) -> Iterator[str]:
    run, facts = journal.run, describe_run(journal)
    fields = {
        "State": f"{facts['state']}: {facts['reason']}",
        "Branch": f"{run.branch}, from {run.base}",
        "Pull": run.pull and run.place.forge == "github" and run.pull.url,
        "Cost": facts["cost"],
        "Stories": ", ".join("{id} ({state})".format_map(story) for story in facts["stories"]),
        "Workspace": run.kept_workspace,
        "Left out": ", ".join(f"{file.path} ({file.reason})" for file in run.withheld),
        "Continue": facts["next"],
    }
    yield f"Run {run.id} · {run.ticket.name} · {run.ticket.title}"
    yield from (f"{name + ':':<11}{value}" for name, value in fields.items() if value)
    yield ""
    for event, entry in zip(run.events, facts["timeline"], strict=True):
        if entry["text"]:
            yield f"{datetime.fromtimestamp(event.at):%b %d %H:%M:%S}  {entry['text']}"
        if isinstance(event, Reviewed):
            yield from (f"{'':<19}{spell_finding(finding)}" for finding in event.outcome.findings)
            yield from (f"{'':<19}note: {note}" for note in (*event.outcome.flags, *event.outcome.gaps))
    if facts["shown"]:
        yield f"\n{facts['shown']}"
