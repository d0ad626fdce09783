"""The job queue, on DBOS. A job is a run's id, and whichever server receives it takes one turn at that run.

Servers of the same repositories share a queue. Each also has one of its own, for the runs that must stay with it.
DBOS keeps to its own threads, so that its waits for the database never hold up the event loop.
"""

import asyncio
import hashlib
import sqlite3
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from undraft.store.database import connect_to_postgres
from undraft.store.store import Store

_SHARED_AT_ONCE = 16
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_OWN = "own-"


class Jobs:
    def __init__(
        self,
        store: Store,
        holder: str,
        repositories: Collection[str],
        take_turn: Callable[[str], Coroutine[None, None, None]],
    ) -> None:
        self._store, self._holder, self._take_turn = store, holder, take_turn
        self._own, self._shared = _own_queue(holder), f"shared-{_digest(repr(sorted(repositories)))}"

    async def start(self) -> None:
        loop = asyncio.get_running_loop()

        # No job is ever recovered: the run is still due in the store, and so gets a new one.
        @DBOS.workflow(name="advance")
        def job(run_id: str) -> None:
            with suppress(CancelledError):
                asyncio.run_coroutine_threadsafe(self._take_turn(run_id), loop).result()

        def launch() -> None:
            DBOS(config=self._config())
            DBOS.listen_queues([self._own, self._shared])
            DBOS.launch()
            self._register_own_queue()
            DBOS.register_queue(self._shared, worker_concurrency=_SHARED_AT_ONCE)

        self._job = job
        await asyncio.to_thread(launch)

    async def stop(self) -> None:
        await asyncio.to_thread(DBOS.destroy)

    async def send(self, run_id: str, *, is_ours: bool) -> None:
        def enqueue(queue: str) -> None:
            # The others delete the queue of a server that sleeps for long.
            if is_ours and not DBOS.retrieve_queue(queue):
                self._register_own_queue()
            DBOS.enqueue_workflow(queue, self._job, run_id)
            DBOS.wake_queue(queue)

        await asyncio.to_thread(enqueue, self._own if is_ours else self._shared)

    async def prune(self, holders: Collection[str]) -> None:
        """Delete finished jobs, and the jobs and queues of servers that are not among `holders`."""

        def delete() -> None:
            # A server that has only just started may not be among them yet.
            before = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
            queues = {_own_queue(holder) for holder in holders}
            while found := DBOS.list_workflows(status=_FINISHED, limit=500, load_input=False, load_output=False):
                DBOS.delete_workflows([job.workflow_id for job in found])
            unfinished = DBOS.list_workflows(end_time=before, load_input=False, load_output=False)
            if left := [job for job in unfinished if job.status == "ENQUEUED" or job.executor_id not in holders]:
                DBOS.delete_workflows([job.workflow_id for job in left])
            for queue in DBOS.list_queues():
                if queue.name.startswith(_OWN) and queue.name not in queues:
                    DBOS.delete_queue(queue.name)

        await asyncio.to_thread(delete)

    def _register_own_queue(self) -> None:
        # Only we send to it, and we wake it each time.
        DBOS.register_queue(self._own, polling_interval_sec=5)

    def _config(self) -> DBOSConfig:
        config: DBOSConfig = {
            "name": "undraft",
            # Pinned, so that jobs outlive an upgrade.
            "application_version": "1",
            "executor_id": self._holder,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            # Nothing here waits for a notification, but stopping waits for this to pass.
            "notification_listener_polling_interval_sec": 0.25,
            "log_level": "CRITICAL",
        }
        url = self._store.engine.url
        if self._store.engine.name == "postgresql":
            return config | {"system_database_url": str(url), "system_database_engine": connect_to_postgres(url)}
        # A file of its own, so that jobs and journals never wait for each other's lock.
        path = f"{url.database}-jobs"
        with closing(sqlite3.connect(path, timeout=60)) as database, suppress(sqlite3.OperationalError):
            database.execute("PRAGMA journal_mode = WAL")  # Refused only while another server does the same.
        return config | {"system_database_url": f"sqlite:///{path}"}


def _own_queue(holder: str) -> str:
    return _OWN + _digest(holder)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
