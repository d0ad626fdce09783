import shutil
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from undraft.cli.output import AsJson, put, put_json, say
from undraft.operations.summaries import count_runs, list_runs
from undraft.rules.text import one_line
from undraft.store.home import Home
from undraft.store.store import Store

_NEWEST = 40


def status(
    everything: Annotated[bool, typer.Option("--all", help=f"List every run, not only the newest {_NEWEST}.")] = False,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first. With --json, all of them."""
    store = Store.open(Home.find())
    found = list_runs(store, limit=None if everything or as_json else _NEWEST)
    if as_json:
        return put_json(found)
    if not found:
        return say("No runs yet. Start one with `undraft run TICKET`, or try `undraft demo`.")
    put("\n".join(_table(found)))
    counts = count_runs(store)
    if sum(counts.values()) > len(found):
        tally = ", ".join(f"{amount} {state}" for state, amount in counts.items())
        say(f"These are the newest {len(found)}; --all lists the rest. In all: {tally}.")
    return None


def _table(found: list[dict[str, Any]]) -> Iterator[str]:
    tickets = [one_line(run["ticket"], 48) for run in found]
    width = max(len("TICKET"), *map(len, tickets))
    room = max(30, shutil.get_terminal_size().columns - width - 32) if sys.stdout.isatty() else 400
    yield f"{'RUN':<8}  {'STATE':<9}  {'TICKET':<{width}}  {'COST':>7}  REASON"
    for run, ticket in zip(found, tickets, strict=True):
        cost = "unknown" if run["cost_usd"] is None else f"${run['cost_usd']:.2f}"
        yield f"{run['id']}  {run['state']:<9}  {ticket:<{width}}  {cost:>7}  {one_line(run['reason'], room)}"
