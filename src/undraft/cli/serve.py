import asyncio
import logging
import math
import os
import signal
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
import typer
import uvicorn

from undraft.cli.output import put, say
from undraft.engine.chores import log
from undraft.engine.connections import Connections
from undraft.engine.foreground import stop_signals
from undraft.forges.github.pulse import INTERVAL
from undraft.forges.github.webhooks import Notice
from undraft.operations.serving.serve import Server
from undraft.rules.errors import InputError
from undraft.rules.secrets import Scrubber
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.web.app import build_app
from undraft.web.token import dashboard_token

_LONGEST_GOODBYE = 3


def serve(
    host: Annotated[str, typer.Option(help="The address that the dashboard and webhooks listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8484,
    poll: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds between two looks at the forge.")] = INTERVAL,
) -> None:
    """Work through labelled issues, watch parked runs, and serve the dashboard, whose link it prints.

    It serves the repositories under [serve], or else the current one. Ctrl-C or SIGTERM suspends the runs,
    and the next start continues them.
    """
    if math.isnan(poll):
        raise InputError("--poll must be a number of seconds.")
    with _listen(host, port) as listener:
        asyncio.run(_serve(listener, host, poll))


async def _serve(listener: socket.socket, host: str, poll_seconds: float) -> None:
    async with Connections(Store.open(Home.find())) as connections:
        _tell_on_stderr(connections.scrubber)
        server = await Server.open(connections, Path.cwd())
        await server.start()
        try:
            async with _dashboard(server, connections, listener, host) as link:
                _stop_on_a_signal(server)
                put(link)
                await server.serve(poll_seconds)
                log.info("Suspended. The next `undraft serve` continues every run.")
                _exit_soon()
        finally:
            await server.worker.jobs.stop()


def _exit_soon() -> None:
    """While the database is down, DBOS's threads retry for ever, and Python would wait for them."""
    timer = threading.Timer(_LONGEST_GOODBYE, os._exit, [0])
    timer.daemon = True
    timer.start()


def _stop_on_a_signal(server: Server) -> None:
    """A second one ends the process at once, which loses nothing that a crash would not."""

    def on_signal(*_: object) -> None:
        for number in handled:
            signal.signal(number, lambda *_: os._exit(1))
        server.stop()

    for number in (handled := stop_signals()):
        signal.signal(number, on_signal)


@asynccontextmanager
async def _dashboard(server: Server, ours: Connections, listener: socket.socket, host: str) -> AsyncIterator[str]:
    """It has a thread and connections of its own, so that neither it nor the runs wait for the other."""
    loop, home, port = asyncio.get_running_loop(), ours.store.home, listener.getsockname()[1]
    connections, token = Connections(Store.open(home)), dashboard_token(home)
    ours.scrubber.add(token)

    def hear(notice: Notice) -> None:
        # A delivery that is lost costs only time.
        with suppress(sa.exc.OperationalError):
            server.hear(notice)

    def on_news(notice: Notice) -> None:
        loop.call_soon_threadsafe(hear, notice)

    def on_word(_run_id: str) -> None:
        loop.call_soon_threadsafe(server.worker.wake)

    app = build_app(
        connections,
        token=token,
        host=host,
        port=port,
        webhook_secret=os.environ.get("UNDRAFT_WEBHOOK_SECRET", "").strip() or None,
        on_news=on_news,
        on_word=on_word,
        is_healthy=lambda: server.worker.is_healthy,
    )
    # No access log, since the first link holds the token.
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=1)
    http = uvicorn.Server(config)

    async def answer() -> None:
        async with connections:
            await http.serve([listener])

    answering = asyncio.create_task(asyncio.to_thread(asyncio.run, answer()))
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/?token={token}"
    finally:
        # Pages that are kept live would otherwise be waited for, and then reported as faults.
        logging.getLogger("uvicorn.error").disabled = True
        http.should_exit = True
        await answering


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else "no such address"
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    # asyncio does not do this for a socket that it is given, and each page would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tell_on_stderr(scrubber: Scrubber) -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(scrubber(self.format(record)))

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", handlers=[Handler()])
    log.setLevel(logging.INFO)
