"""Finding one run, and telling all about it."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa

from undraft.forges.github.address import parse_reference
from undraft.operations.places import places_of
from undraft.operations.summaries import list_runs
from undraft.operations.tickets import file_ticket_name
from undraft.rules import events as e
from undraft.rules.errors import InputError
from undraft.rules.report import list_stories, next_command, shown_at_gate, spell_cost
from undraft.rules.timeline import describe
from undraft.store.journal import Journal
from undraft.store.store import RunRow, Store
from undraft.store.tables import runs
from undraft.workspace.checkout import Checkout

_LONGEST_CHOICE = 20


async def find_run(store: Store, name: str | None, folder: Path) -> Journal:
    """By its id, the start of it, its ticket or its branch. With no name, the run of the repository at `folder`."""
    if name and store.runs(runs.c.id == name):
        return Journal(store, name)
    checkout = await Checkout.find(folder)
    names = [place.repository for place in await places_of(checkout)] if checkout else []
    here = runs.c.repository.in_(names) if checkout else sa.true()
    if not name and not checkout:
        raise InputError(f"{folder} is not inside a git repository, so name the run. `undraft status` lists them.")
    if not name:
        found = store.runs(here, runs.c.claim.is_not(None)) or store.runs(here, limit=1)
        if not found:
            raise InputError("There is no run here yet. Start one with `undraft run TICKET`, or see `undraft status`.")
    else:
        of_ticket = store.runs(_ticket_named(name, here, folder, checkout))
        latest = {(row.repository, row.ticket): row for row in reversed(of_ticket)}
        found = list(latest.values()) or store.runs(runs.c.id.startswith(name, autoescape=True))
        if not found:
            raise InputError(f"No run has the id or the ticket {name}. `undraft status` lists them.")
    if len(found) > 1:
        raise InputError("\n".join(["Several runs could be meant. Name one:", *map(_choice, found[:_LONGEST_CHOICE])]))
    return Journal(store, found[0].id)


def describe_run(journal: Journal) -> dict[str, Any]:
    run = journal.run
    [summary] = list_runs(journal.store, runs.c.id == run.id)
    plan = run.unit.planning.plan
    return summary | {
        "base": run.base,
        "cost": spell_cost(run),
        "next": next_command(run),
        "shown": shown_at_gate(run),
        "plan": plan and plan.model_dump(),
        "spec": run.start.spec and run.start.spec.model_dump(include={"source", "path", "scope"}),
        "stories": list_stories(run),
        "workspace": run.kept_workspace,
        "withheld": [file.model_dump() for file in run.withheld],
        "verdicts": [
            event.verdict.model_dump()
            for event in run.events
            if isinstance(event, e.CiRead) and event.verdict.status != "running"
        ],
        "reviews": [
            event.outcome.model_dump() | {"decision": event.outcome.decision}
            for event in run.events
            if isinstance(event, e.Reviewed)
        ],
        "calls": [
            call.started.model_dump(include={"number", "role", "agent", "log", "at"})
            | {"ended_at": call.ended_at, "cost_usd": call.cost_usd, "outcome": call.result and call.result.outcome}
            for call in run.calls.values()
        ],
        "timeline": [{"at": event.at, "event": event.kind, "text": describe(event)} for event in run.events],
    }


def _ticket_named(
    name: str, here: sa.ColumnElement[bool], folder: Path, checkout: Checkout | None
) -> sa.ColumnElement[bool]:
    if reference := parse_reference(name):
        repository, number = reference
        is_number = (runs.c.issue == number) | (runs.c.url.startswith("http") & (runs.c.pull == number))
        return is_number & (runs.c.repository == repository.key if repository else here)
    tickets = [name, file_ticket_name(folder / name, checkout.root if checkout else folder)]
    return here & (runs.c.ticket.in_(tickets) | (runs.c.branch == name))


def _choice(row: RunRow) -> str:
    return f"  {row.id}  {row.state:<9}  {row.ticket}"
