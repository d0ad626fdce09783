import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from undraft.cli.driving import drive_and_report
from undraft.cli.output import AsJson, put, put_json, say
from undraft.cli.schedule import spell_schedule
from undraft.engine.connections import Connections
from undraft.operations.specs.start import StoriesRequest, Survey, propose_stories, survey
from undraft.operations.start import Proposal, RunRequest, begin, propose
from undraft.rules.errors import InputError
from undraft.rules.layers import Layer
from undraft.rules.settings import AgentName, PlanMode
from undraft.rules.stories.spec import Scope
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.store.workers import served_repositories


def run(
    ticket: Annotated[
        str | None, typer.Argument(metavar="TICKET", help="42, OWNER/REPO#42, an issue's link, or a Markdown file.")
    ] = None,
    message: Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="The ticket itself.")] = None,
    spec: Annotated[str | None, typer.Option(metavar="FOLDER", help="Run the stories of its stories.yaml.")] = None,
    sprint: Annotated[str | None, typer.Option(metavar="FILE", help="Run the stories of a sprint-status.yaml.")] = None,
    story: Annotated[str | None, typer.Option(metavar="ID", help="Only this story.")] = None,
    epic: Annotated[int | None, typer.Option(metavar="N", min=0, help="Only this epic of the sprint.")] = None,
    max_stories: Annotated[int | None, typer.Option(metavar="N", min=1, help="End after this many stories.")] = None,
    step: Annotated[bool, typer.Option("--step", help="Pause after each story but the last.")] = False,
    base: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="Default: the default branch; locally, the current one.")
    ] = None,
    agent: Annotated[
        AgentName | None, typer.Option(help="Default: agent.name, or the first of claude and codex on PATH.")
    ] = None,
    plan: Annotated[PlanMode | None, typer.Option(help="Who must accept a plan before any code is written.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Use the local forge, even if origin is GitHub.")] = False,
    ci: Annotated[list[str] | None, typer.Option(metavar="COMMAND", help="A local CI command. Repeatable.")] = None,
    no_ci: Annotated[bool, typer.Option("--no-ci", help="Go without CI on the local forge.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Hand the ticket to `undraft serve`.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run, be written and be billed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Take a ticket, or stories, to a ready pull request. Running it again continues the run, but passes no gate.

    With no ticket, it runs the stories that --spec, --sprint or the [stories] settings name.

    Prints the pull request's link. Exits 0 when ready or merged, 1 when failed, 2 for bad input, 3 if it needs you.
    """
    request = RunRequest(Path.cwd(), ticket, message, base, local, _flags(agent, plan, ci, no_ci))
    stories = StoriesRequest(request, spec, sprint, Scope(story=story, epic=epic, max_stories=max_stories, step=step))
    has_ticket = ticket is not None or message is not None
    if has_ticket and stories != StoriesRequest(request):
        raise InputError("--spec, --sprint, --story, --epic, --max-stories and --step are for stories. Give no ticket.")
    starting = start(request if has_ticket else stories, detach=detach, dry_run=dry_run, as_json=as_json)
    raise typer.Exit(asyncio.run(starting))


async def start(
    request: RunRequest | StoriesRequest,
    *,
    detach: bool = False,
    dry_run: bool = False,
    as_json: bool = False,
    is_free: bool = False,
) -> int:
    async with Connections(Store.open(Home.find())) as connections:
        if isinstance(request, RunRequest):
            proposal = await propose(request, connections)
        else:
            found = await survey(request, connections, dry_run=dry_run)
            for note in found.notes:
                say(note)
            if dry_run or not found.has_work:
                return _show_schedule(found, dry_run=dry_run, as_json=as_json)
            proposal = await propose_stories(request, found, connections)
        place = proposal.started.place
        if detach and place.repository not in served_repositories(connections.store):
            raise InputError(f"No server works on {place.name}. Start `undraft serve`, or leave out --detach.")
        for note in proposal.notes:
            say(note)
        if dry_run:
            facts = dict(_dry_run(proposal))
            put_json(facts) if as_json else put("\n".join(f"{name + ':':<11}{fact}" for name, fact in facts.items()))
            return 0
        if not is_free:
            say("\n".join(proposal.preflight.billing))
        journal = await begin(proposal, connections)
        if not detach:
            return await drive_and_report(journal, connections, as_json=as_json)
        say(f"Run {journal.run.id} is queued. Follow it with `undraft show {journal.run.id}`.")
        if as_json:
            put_json({"id": journal.run.id})
        return 0


def _show_schedule(found: Survey, *, dry_run: bool, as_json: bool) -> int:
    if not found.has_work:
        say(f"No story of {found.spec.path} is left to start. Nothing was started.")
    if as_json:
        put_json(found.spec.model_dump(include={"source", "path", "scope"}) | {"stories": found.rows})
    elif dry_run:
        put("\n".join(spell_schedule(found.rows)))
    return 0


def _flags(agent: AgentName | None, plan: PlanMode | None, ci: list[str] | None, no_ci: bool) -> Layer:
    if ci and no_ci:
        raise InputError("--ci and --no-ci contradict each other. Give one.")
    flags = {
        "agent": agent and {"name": agent},
        "build": plan and {"plan": plan},
        "ci": (ci or no_ci) and {"commands": ci or []},
    }
    return {section: values for section, values in flags.items() if values}


def _dry_run(proposal: Proposal) -> Iterator[tuple[str, str]]:
    started = proposal.started
    settings, is_local, budget = started.settings, started.place.forge == "local", started.settings.budget
    pull = proposal.continued.run.pull if proposal.continued else started.pull
    posts = "" if is_local else f", {pull.url if pull else 'one draft pull request'}, its reviews and a status comment"
    is_confined = settings.agent.sandbox != "none"
    yield "ticket", f"{started.ticket.name}: {started.ticket.title}"
    yield "base", f"{started.base} at {proposal.preflight.base_tip[:7]}"
    yield (
        "set-up",
        "; ".join([*(f"copy {path}" for path in settings.build.copy_files), *settings.build.setup]) or "none",
    )
    yield "agent", f"{settings.agent.name}, {'confined' if is_confined else 'not confined'}"
    yield "plan", settings.build.plan
    yield "CI", ("; ".join(settings.ci.commands) or "none") if is_local else "the pull request's checks on GitHub"
    yield "review", ", ".join(f"{cell.lens} by {cell.agent or settings.agent.name}" for cell in settings.review.panel)
    yield "revisions", f"at most {settings.build.max_revisions}"
    yield "writes", f"the branch {started.branch} in {started.place.name}{posts}"
    yield "merge", settings.build.merge
    yield "billing", " ".join(proposal.preflight.billing)
    yield "caps", f"${budget.ticket_usd:g} and {budget.ticket_calls} calls for the ticket, ${budget.day_usd:g} a day"
