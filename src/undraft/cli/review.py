import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.output import AsJson, put, put_json, say
from undraft.engine.connections import Connections
from undraft.engine.foreground import stop_signals
from undraft.operations.reviewing.review import ReviewOrder, ReviewReport, review_alone
from undraft.rules.errors import InputError, UndraftError
from undraft.rules.review.posts import headline, place
from undraft.rules.settings import AgentName
from undraft.rules.text import count, one_line
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.workspace.held import held_secrets

_BLOCKED, _NO_VERDICT = 1, 3


def review(
    pull: Annotated[str, typer.Argument(metavar="PR", help="42, OWNER/REPO#42, a link, or a branch.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Post nothing. The agents are still paid.")] = False,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 if anything blocks, 3 if that is unknown.")] = False,
    again: Annotated[bool, typer.Option("--again", help="One more round, on a reviewed head or past the cap.")] = False,
    agent: Annotated[AgentName | None, typer.Option(help="For the judge, and for cells that name none.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Review a branch of this checkout, off GitHub.")] = False,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="For a local branch's first review.")] = None,
    as_json: AsJson = False,
) -> None:
    """Review any pull request, remembering what earlier rounds found and what was answered."""
    order = ReviewOrder(pull, Path.cwd(), dry_run, again, local, base, {"agent": {"name": agent}} if agent else {})

    async def make_report() -> ReviewReport:
        # Cancelling ends the agents, which would otherwise go on spending.
        task = asyncio.current_task()
        assert task
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        async with Connections(Store.open(Home.find())) as connections:
            return await review_alone(order, connections, say)

    try:
        report = asyncio.run(make_report())
    except InputError:
        raise
    except (UndraftError, KeyboardInterrupt, asyncio.CancelledError) as error:
        # Exit 1 would read as a blocking finding.
        say(f"undraft: {held_secrets()(str(error)) or 'Interrupted'}")
        raise typer.Exit(_NO_VERDICT) from None
    if as_json:
        put_json(_as_json(report))
    else:
        put("\n".join(_as_text(report, dry_run)))
    raise typer.Exit(_exit_code(report, gate))


def _exit_code(report: ReviewReport, gate: bool) -> int:
    if gate:
        return _BLOCKED if report.outcome.blockers else _NO_VERDICT if report.outcome.gaps else 0
    return 0 if report.status in ("reviewed", "already_reviewed") else _NO_VERDICT


def _as_json(report: ReviewReport) -> dict[str, object]:
    outcome, cost = report.outcome, report.cost
    fields = {"status": report.status, "decision": outcome.decision, "pull": report.pull_url}
    return {**fields, **outcome.model_dump(mode="json"), "calls": cost.calls, "cost_usd": cost.usd}


def _as_text(report: ReviewReport, dry_run: bool) -> Iterator[str]:
    outcome = report.outcome
    for finding in outcome.findings:
        yield f"{finding.severity} {finding.id} at {place(finding)}"
        # The bar keeps a model's line from passing for ours, or for a command to an Actions runner.
        yield from (f"  | {line}".rstrip() for line in finding.body.splitlines())
    for label, lines in (("Needs a reason", outcome.flags), ("Note", outcome.notes), ("Incomplete", outcome.gaps)):
        yield from (f"{label}: {one_line(line, 2000)}" for line in lines)
    commit = outcome.commit[:7]
    if report.status == "capped":
        yield f"{commit} was not reviewed."
    elif report.status == "already_reviewed":
        yield f"{commit} was already reviewed, in round {outcome.round}: {headline(outcome)}. {outcome.url}".rstrip()
    else:
        where = "Nothing was posted." if dry_run else outcome.url
        spent = f"{count(report.cost.calls, 'agent call')}, cost {report.cost}"
        yield f"Round {outcome.round} on {commit}: {headline(outcome)} ({spent}). {where}".rstrip()
