"""Starts a run for a caller that will not stay to drive it."""

import asyncio
import subprocess
import sys

from undraft.engine.connections import Connections
from undraft.operations.start import RunRequest, begin, propose
from undraft.rules.errors import InputError, UndraftError
from undraft.store.journal import Journal
from undraft.store.leases import is_held
from undraft.store.store import Store
from undraft.store.tables import runs

_LONGEST_MESSAGE = 30_000
"""It travels as one argument, and Linux takes none over 128 KB."""
_START_SECONDS = 60


async def launch(store: Store, request: RunRequest) -> tuple[Journal, list[str]]:
    """The run, which a detached `undraft run` now drives, and notes for whoever asked. `flags` are not passed on."""
    options = {"--message": request.message, "--base": request.base}
    arguments = [f"{name}={value}" for name, value in options.items() if value is not None]
    arguments += [*(["--local"] if request.local else []), *(["--", request.ticket] if request.ticket else [])]
    if any("\0" in argument for argument in arguments) or len(request.message or "") > _LONGEST_MESSAGE:
        raise InputError(f"Give at most {_LONGEST_MESSAGE:,} characters and no NUL. Put a longer ticket in a file.")
    async with Connections(store) as connections:
        proposal = await propose(request, connections)
        journal = proposal.continued or await begin(proposal, connections)
    run_id, known = journal.run.id, len(journal.run.events)
    log = store.home.logs(run_id) / "detached.txt"
    log.parent.mkdir(parents=True, exist_ok=True)
    # The shell ends at once, so the run is neither in our session nor below us when a client ends all that it started.
    # -P keeps a folder named `undraft` in the repository from being imported.
    command = ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", "undraft", "run", *arguments]
    with log.open("ab") as output:
        shell = await asyncio.create_subprocess_exec(
            *command, cwd=request.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        await shell.wait()
    deadline = store.clock.now() + _START_SECONDS
    while store.clock.now() < deadline:
        [row] = store.runs(runs.c.id == run_id)
        if row.length > known or is_held(row, store.clock.now()) or journal.run.is_at_rest:
            return journal, [*proposal.notes, *(payer.description for payer in proposal.preflight.payers.values())]
        await store.clock.sleep(0.1)
    raise UndraftError(f"Run {run_id} has not begun; see {log}. Continue it with `undraft resume {run_id}`.")
