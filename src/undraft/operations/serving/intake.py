"""From a labelled issue to a run."""

import asyncio
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from undraft.engine.chores import log, tell_fault
from undraft.engine.connections import Connections, repository_of
from undraft.engine.worker import Worker
from undraft.forges.github.client import Client
from undraft.forges.github.queue import Labelled, Queue
from undraft.operations.serving.places import check_place
from undraft.operations.start import propose_at
from undraft.operations.switch import is_switched_off
from undraft.rules.errors import InputError, OutageError, RefusedError, UndraftError
from undraft.rules.events import RunStarted
from undraft.rules.text import clip, defuse
from undraft.rules.tickets import Place
from undraft.store.journal import Journal
from undraft.store.labellings import Labelling
from undraft.store.tables import runs
from undraft.workspace.checkout import Checkout

_REST_AFTER_FAULT = 30
_CLOCK_SLACK = 3
"""Seconds. GitHub tells both its time and that of a labelling in whole ones."""


class Intake:
    """One GitHub repository's queue."""

    def __init__(self, connections: Connections, client: Client, place: Place, label: str, worker: Worker) -> None:
        self._connections, self._store, self._client = connections, connections.store, client
        self._place, self._label, self._worker = place, label, worker
        self._queue = Queue(client, repository_of(place), label)
        self._settled: set[Labelling] = set()
        self._told_blocked: set[Labelling] = set()
        self._told_unvouched: set[str] = set()
        self._is_prompted = False
        self._rest_until = 0.0
        self.prompted = asyncio.Event()

    def prompt(self) -> None:
        """A webhook came, so look even if another server does the polling."""
        self._is_prompted = True
        self.prompted.set()

    async def take_in(self) -> None:
        is_ours = self._is_prompted or self._place.repository in self._worker.presence.watched
        self._is_prompted = False
        if not is_ours or is_switched_off(self._store):
            return
        is_open = (runs.c.repository == self._place.repository, runs.c.claim.is_not(None))
        running = {issue for (issue,) in self._store.read(sa.select(runs.c.issue).where(*is_open))}
        labelled = await self._queue.labelled(skip=running)
        self._tell_unvouched()
        for issue in labelled:
            if self._is_due(issue) and not is_switched_off(self._store):
                confirmed = await self._queue.confirm(issue.number)
                if confirmed and self._is_due(confirmed):
                    await self._answer(confirmed)

    def _tell_unvouched(self) -> None:
        unvouched = self._queue.unvouched
        for url in unvouched - self._told_unvouched:
            log.info("%s waits: GitHub does not show who labelled it, as after a label is renamed. Label it anew.", url)
        self._told_unvouched = unvouched

    def _is_due(self, issue: Labelled) -> bool:
        labelling = self._labelling(issue)
        if labelling in self._settled or self._store.clock.now() < self._rest_until:
            return False
        if not issue.is_trusted:
            log.info(
                "%s is passed over: %s labelled it, who is a bot or cannot write.", issue.url, issue.labeller.login
            )
        if not issue.is_trusted or labelling.is_answered(self._store) or self._has_run_since(issue):
            self._settled.add(labelling)
            return False
        if issue.is_blocked and labelling not in self._told_blocked:
            self._told_blocked.add(labelling)
            log.info("%s waits for %s.", issue.url, ", ".join(issue.blockers) or "an issue that blocks it")
        return not issue.is_blocked

    def _has_run_since(self, issue: Labelled) -> bool:
        """A label that was put on before a run ended, such as one started from a terminal, asks for no second run."""
        its = (runs.c.repository == self._place.repository, runs.c.issue == issue.number)
        labelled_at = issue.labelled_at - self._client.server_now() + self._store.clock.now()
        endings = (Journal(self._store, row.id).run.stopping for row in self._store.runs(*its, limit=1))
        return any(
            ending and ending.ending != "failed" and ending.at > labelled_at + _CLOCK_SLACK for ending in endings
        )

    async def _answer(self, issue: Labelled) -> None:
        try:
            started = await self._propose(issue)
        except (OutageError, OSError, sa.exc.SQLAlchemyError):
            raise
        except UndraftError as refusal:
            return await self._refuse(issue, refusal)
        except Exception as bug:
            # One issue must not hold up those behind it. The next start tries it again.
            self._settled.add(self._labelling(issue))
            return tell_fault(f"take up {issue.url}", bug)
        if started and Journal.start_once(self._store, started, self._labelling(issue).insert):
            log.info("%s %s: queued: %s labelled it", started.id, started.ticket.name, issue.labeller.login)
            self._worker.wake()
        return None

    async def _propose(self, labelled: Labelled) -> RunStarted | None:
        issue = await (await self._connections.forge(self._place)).issue(labelled.number)
        editors = (edit.editor for edit in issue.edits_since(labelled.labelled_at))
        if stranger := next((editor for editor in editors if not editor.is_trusted), None):
            raise InputError(f"{stranger.login} edited this issue after it was labelled. Check what it says now.")
        proposal = await propose_at(self._place, issue, self._connections, flags={})
        if proposal.continued or proposal.outlived:
            return None
        # Outside a checkout, git still answers with the user's own name and address.
        identity = await Checkout(Path(self._place.checkout or self._store.home.data)).identity()
        return proposal.started.model_copy(update={"identity": identity, "label": self._label})

    async def _refuse(self, issue: Labelled, refusal: UndraftError) -> None:
        # A lapsed login or a broken settings file is not the ticket's fault, and must not turn the whole queue away.
        self._rest_until = self._store.clock.now() + _REST_AFTER_FAULT
        await check_place(self._place, self._connections)
        self._rest_until = 0
        log.warning("%s was not started: %s", issue.url, refusal)
        body = (
            f"Undraft did not start: {defuse(clip(str(refusal), 2000))}\n\n"
            f"To start it, remove the `{self._label}` label and add it again."
        )
        forge = await self._connections.forge(self._place)
        # A locked conversation takes no comments.
        with suppress(RefusedError):
            await forge.comment(issue.number, f"not-started-{issue.labelled_at:.0f}", body)
        self._labelling(issue).note_answered(self._store)

    def _labelling(self, issue: Labelled) -> Labelling:
        return Labelling(self._place.repository, issue.number, issue.labelled_at)
