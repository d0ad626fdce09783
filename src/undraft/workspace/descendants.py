"""Ends everything that a call started.

Agents start their tools in new sessions, and daemons leave their parents, so neither a process group nor the process
tree finds them all. Each call therefore has a random id. It is recorded before the first process starts, and every
descendant inherits it in its environment. A reused process id or a forged record matches nothing.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from undraft.workspace.confine import PRIVATE

CALL_ID = "UNDRAFT_CALL_ID"
_SUFFIX = ".running"
_TERM_SECONDS = 0.7
_KILL_SECONDS = 1.0


def new_record(private: Path) -> Path:
    """An empty file whose stem is a new call id."""
    record = private / f"{uuid.uuid4().hex}{_SUFFIX}"
    record.touch()
    return record


def records_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        if Path(parent).name == PRIVATE:
            folders.clear()
            yield from (Path(parent, name) for name in files if name.endswith(_SUFFIX))


def end_call(record: Path, leader: psutil.Process | None = None, *, is_sandbox: bool = False) -> None:
    """Ask, then force. Asking lets git drop its locks and the agent save its conversation."""
    processes = _alive(_find(record.stem, {leader} if leader else set()))
    # Parents first: an agent that saw its tool die would carry on with the next step.
    for process in sorted(processes, key=lambda process: (process.create_time(), process.pid)):
        # Ending bwrap kills all that is inside it at once.
        if not (is_sandbox and process == leader):
            with suppress(psutil.Error):
                process.terminate()
    deadline = time.monotonic() + _TERM_SECONDS
    while _alive(processes) and time.monotonic() < deadline:
        time.sleep(0.005)
    deadline = time.monotonic() + _KILL_SECONDS
    while processes and time.monotonic() < deadline:
        processes = _alive(_find(record.stem, processes))
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
    record.unlink(missing_ok=True)


def _find(call_id: str, known: set[psutil.Process]) -> set[psutil.Process]:
    found = _alive(known)
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            if process.environ().get(CALL_ID) == call_id:
                found.add(process)
    # A child that cleared its environment is still known by its parent.
    waiting = list(found)
    while waiting:
        family = children.pop(waiting.pop().pid, [])
        found.update(family)
        waiting += family
    return found


def _alive(processes: set[psutil.Process]) -> set[psutil.Process]:
    alive = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.add(process)
    return alive
