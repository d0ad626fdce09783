"""A server: the worker, the watcher, each repository's queue, and housekeeping."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from undraft.actions.settings import user_settings
from undraft.engine.chores import log, repeat
from undraft.engine.connections import Connections
from undraft.engine.watcher import Watcher
from undraft.engine.worker import Worker
from undraft.forges.github.webhooks import Notice
from undraft.operations.prune import prune
from undraft.operations.serving.intake import Intake
from undraft.operations.serving.places import Served, check_place, served_places
from undraft.operations.switch import is_switched_off
from undraft.rules.settings import ServeSettings
from undraft.rules.tickets import Place

_PATIENCE_SECONDS = 120
_TIDY_SECONDS = 300
_CHECKS_AT_ONCE = 4
_QUEUES_PER_POLL = 1.4
"""Queues take turns, so that by default all together take 20 free requests a minute."""


class Server:
    def __init__(self, connections: Connections, settings: ServeSettings, served: Sequence[Served]) -> None:
        self._store = connections.store
        self.worker = Worker(connections, settings.agents, {one.place.repository: one.agents for one in served})
        places = {one.place.repository: one.place for one in served}
        self._watcher = Watcher(connections, places, self.worker.presence, self.worker.wake)
        self._intakes: dict[str, Intake] = {}
        self._stopped: asyncio.Future[None] = asyncio.Future()

    @classmethod
    async def open(cls, connections: Connections, folder: Path) -> Self:
        """Raises, with the remedy, unless every repository can be served. Nothing is started yet."""
        settings = user_settings(connections.store.home).serve
        served = await served_places(settings, folder)
        server, payers, few = cls(connections, settings, served), set[str](), asyncio.Semaphore(_CHECKS_AT_ONCE)

        async def admit(place: Place) -> None:
            async with few:
                intake = Intake(connections, await connections.client(place), place, settings.label, server.worker)
                server._intakes[place.repository] = intake
                payers.update((await check_place(place, connections)).billing)

        admitting = (admit(one.place) for one in served if one.place.forge == "github")
        if faults := [fault for fault in await asyncio.gather(*admitting, return_exceptions=True) if fault]:
            raise faults[0]
        for place in (one.place for one in served):
            source = (
                f"issues labelled {settings.label}" if place.forge == "github" else "`undraft run --local --detach`"
            )
            log.info("Serving %s: %s.", place.name, source)
        for description in sorted(payers):
            log.info("%s", description)
        if is_switched_off(connections.store):
            log.info("Everything is paused. Continue with `undraft pause --off`.")
        return server

    async def start(self) -> None:
        """From here on, other commands leave these repositories' runs to it."""
        self.worker.presence.renew()
        await self.worker.jobs.start()
        self._store.patience.seconds = _PATIENCE_SECONDS

    async def serve(self, poll_seconds: float) -> None:
        """Returns once the runs are suspended."""
        seconds = poll_seconds * len(self._intakes) / _QUEUES_PER_POLL
        queues = (
            repeat(f"take up {name}'s issues", i.take_in, seconds, i.prompted) for name, i in self._intakes.items()
        )
        tidying = repeat("tidy up", self._tidy, _TIDY_SECONDS)
        watching = self._watcher.watch(poll_seconds)
        chores: asyncio.Future[Any] = asyncio.gather(self.worker.work(), watching, tidying, *queues)
        try:
            await asyncio.wait([chores, self._stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            chores.cancel()
            await self.worker.suspend()
        with suppress(asyncio.CancelledError):
            await chores

    def stop(self) -> None:
        """Safe in a signal handler, which runs even while the store waits for its database."""
        self._store.patience.seconds = 0
        self._stopped.get_loop().call_soon_threadsafe(self._stopped.cancel)

    def hear(self, notice: Notice) -> None:
        if notice.concerns_queue and (intake := self._intakes.get(notice.repository.key)):
            intake.prompt()
        self._watcher.hear(notice)

    async def _tidy(self) -> None:
        await self.worker.jobs.prune(self.worker.presence.forget_the_gone())
        await asyncio.to_thread(prune, self._store)
