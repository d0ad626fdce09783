"""Driving a run in the terminal until it rests, and saying how it stands then."""

import shlex
from collections.abc import Iterator

from undraft.cli.output import put, put_json, say
from undraft.cli.progress import showing_progress
from undraft.engine.connections import Connections
from undraft.engine.foreground import drive
from undraft.rules.report import blockers, next_command, reason, shown_at_gate, spell_cost, spell_finding
from undraft.rules.run import Run
from undraft.store.journal import Journal
from undraft.store.workers import served_repositories

_EXIT_CODES = {"ready": 0, "merged": 0, "needs_you": 3}


async def drive_and_report(journal: Journal, connections: Connections, *, as_json: bool = False) -> int:
    """Returns the exit code."""
    context = await connections.context(journal)
    async with showing_progress(context):
        await drive(context, is_served=lambda: journal.run.place.repository in served_repositories(journal.store))
    run = journal.run
    say("\n".join(["", *_outcome(run)]))
    if as_json:
        from undraft.operations.look import describe_run

        put_json(describe_run(journal))
    elif run.pull:
        put(run.pull.url)
    return _EXIT_CODES.get(run.state, 1)


def _outcome(run: Run) -> Iterator[str]:
    if not run.is_at_rest:
        yield f"Detached. Run {run.id} goes on; stop it with `undraft cancel {run.id}`."
        return
    if shown := shown_at_gate(run):
        yield f"{shown}\n"
    yield f"{run.state.replace('_', ' ').capitalize()}: {reason(run)}"
    if run.parked:
        yield from (f"  {spell_finding(finding)}" for finding in blockers(run))
    yield from run.stopped.problems if run.stopped else ()
    yield from (f"Left out of the push: {file.path} ({file.reason})" for file in run.withheld)
    if any(file.is_lacking for file in run.withheld) and not run.is_over:
        yield f"If that is a false alarm: undraft resume {run.id} --release PATH"
    if run.kept_workspace and run.parked and run.stories:
        yield f"The workspace is kept: {run.kept_workspace}"
    elif run.kept_workspace:
        yield f"The workspace holds work that is not on the forge, and is kept: {run.kept_workspace}"
    if run.state == "failed" and run.calls:
        yield f"Latest agent log: {run.calls[len(run.calls)].started.log}"
    yield f"Cost: {spell_cost(run)}"
    if run.pull and run.place.forge == "local" and not run.is_over:
        base, branch = shlex.quote(run.base), shlex.quote(run.branch)
        yield f"See it:   git diff {base}...{branch}"
        if run.state == "ready":
            yield f"Merge it: git switch {base} && git merge {branch}"
    if command := next_command(run):
        yield f"Continue with: {command}"
