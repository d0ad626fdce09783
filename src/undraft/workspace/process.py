"""Runs a confined program, follows its output, and leaves none of its processes behind."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from undraft.rules.errors import InputError
from undraft.rules.settings import AgentSettings
from undraft.workspace import files
from undraft.workspace.confine import REMEDY, Confinement, Launch, confine, uses_bubblewrap
from undraft.workspace.descendants import CALL_ID, end_call, new_record, records_under
from undraft.workspace.log import Log

STDOUT, STDERR = 1, 2
MAX_LINE_BYTES = 4 * 2**20
_DRAIN_SECONDS = 0.2
_PROBE_SECONDS = 30
_NEARLY_FULL_BYTES = 2**20

Listener = Callable[[int, str], float | None]
"""Takes a stream's number and whole lines from it. A number in return ends the program in that many seconds,
unless None is returned first."""


async def run_program(launch: Launch, confinement: Confinement, listener: Listener, timeout: float) -> int | None:
    """The exit code, or None if we ended it. The loop's clock stands still while the machine sleeps."""
    argv, env = confine(launch, confinement)
    record = new_record(confinement.private)
    follower = _Follower(listener, timeout)
    transport, leader = None, None
    try:
        # A file, because a program that never reads a pipe would block the writer.
        with tempfile.TemporaryFile(dir=confinement.private) as stdin:
            stdin.write(launch.stdin.encode(errors="replace"))
            stdin.seek(0)
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: follower,
                *argv,
                stdin=stdin,
                cwd=confinement.tree,
                env=env | {CALL_ID: record.stem},
                start_new_session=True,
            )
        with suppress(psutil.NoSuchProcess):
            leader = psutil.Process(transport.get_pid())
        await follower.over.wait()
        code = transport.get_returncode()
    finally:
        try:
            is_sandbox = uses_bubblewrap(confinement.settings)
            await asyncio.shield(asyncio.to_thread(end_call, record, leader, is_sandbox=is_sandbox))
            await asyncio.to_thread(_make_room, confinement)
            if transport:
                await asyncio.wait([follower.drained], timeout=_DRAIN_SECONDS)
        finally:
            follower.stop()
            if transport:
                transport.close()
    if follower.error:
        raise follower.error
    # A shell and bwrap both report a signal this way.
    return 128 - code if code and code < 0 else code


def _make_room(confinement: Confinement) -> None:
    """A program's /tmp lies beside our store. Once it has filled the disk, its run could not even be cancelled."""
    with suppress(OSError):
        if shutil.disk_usage(confinement.private).free < _NEARLY_FULL_BYTES:
            files.remove(confinement.private / "tmp")


async def run_shell(
    command: str, confinement: Confinement, *, log: Path, timeout: float, scrubber: Callable[[str], str]
) -> int | None:
    """The exit code of a set-up or CI command, or None if it ran out of time."""
    # One stream keeps errors next to the output that they belong to.
    launch = Launch(("/bin/sh", "-c", f"exec 2>&1; {command}"))
    with Log(log, scrubber) as output:
        return await run_program(launch, confinement, lambda _, lines: output.write(lines), timeout)


async def end_orphans(scratch: Path) -> None:
    """End what a killed Undraft left running with this scratch folder, or with one inside it."""

    def end_all() -> None:
        for record in list(records_under(scratch)):
            end_call(record)

    await asyncio.to_thread(end_all)


async def probe(settings: AgentSettings) -> None:
    """Launch a confined process, and see that it can write inside its workspace but not outside."""
    if settings.sandbox == "none":
        return
    with tempfile.TemporaryDirectory(prefix="undraft-probe-") as folder:
        tree, outside = Path(folder, "tree"), Path(folder, "outside")
        tree.mkdir()
        outside.mkdir()
        confinement = Confinement(settings, tree, Path(folder, "scratch"), readable=(outside,))
        launch = Launch(("/bin/sh", "-c", 'echo > inside; echo > "$0/escaped"', str(outside)))
        said: list[str] = []
        await run_program(launch, confinement, lambda _, lines: said.append(lines), _PROBE_SECONDS)
        if (outside / "escaped").exists():
            raise InputError(f"Confinement does not hold here: a confined process wrote outside its folder. {REMEDY}")
        if not (tree / "inside").exists():
            raise InputError(f"A confined process could not start ({' '.join(said) or 'no message'}). {REMEDY}")


class _Follower(asyncio.SubprocessProtocol):
    """Hands output to a listener as it comes, so that a flood waits in the pipe and not in our memory."""

    def __init__(self, listener: Listener, timeout: float) -> None:
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._unfinished = {STDOUT: b"", STDERR: b""}
        self.over = asyncio.Event()
        self.drained: asyncio.Future[None] = self._loop.create_future()
        self.error: Exception | None = None
        self._deadline = self._loop.call_later(timeout, self.over.set)
        self._grace: asyncio.TimerHandle | None = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        rest_of_line, newline, following = data.partition(b"\n")
        line = self._unfinished[fd]
        if len(line) < MAX_LINE_BYTES:
            line += rest_of_line
        lines, newline, self._unfinished[fd] = (line + newline + following).rpartition(b"\n")
        if newline:
            self._tell(fd, lines)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if last_line := self._unfinished.pop(fd, b""):
            self._tell(fd, last_line)

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)

    def stop(self) -> None:
        """Nothing reaches the listener after this."""
        for fd in list(self._unfinished):
            self.pipe_connection_lost(fd, None)
        self._deadline.cancel()

    def _tell(self, fd: int, lines: bytes) -> None:
        try:
            seconds = self._listener(fd, lines.decode(errors="replace"))
        except Exception as error:  # The loop would only log it; the caller must get it.
            self.error, seconds = self.error or error, 0
        if seconds == 0:
            self.over.set()
        elif seconds is None and self._grace:
            self._grace.cancel()
            self._grace = None
        elif seconds and not self._grace:
            self._grace = self._loop.call_later(seconds, self.over.set)
