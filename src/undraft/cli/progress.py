"""What a run is doing: live on a terminal, and plain lines elsewhere."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from datetime import timedelta

from undraft.actions.context import Context
from undraft.cli.output import say
from undraft.rules.report import reason
from undraft.rules.text import one_line, printable
from undraft.rules.timeline import describe

_REFRESH_SECONDS = 0.1


@asynccontextmanager
async def showing_progress(context: Context) -> AsyncIterator[None]:
    with ExitStack() as stack:
        progress = _Progress(context)
        if sys.stderr.isatty():
            progress.go_live(stack)
        following = asyncio.create_task(progress.follow())
        try:
            yield
        finally:
            following.cancel()
            progress.refresh()


class _Progress:
    def __init__(self, context: Context) -> None:
        self._context, self._began = context, time.monotonic()
        self._told, self._activity = len(context.run.events) - 1, ""
        self._print: Callable[[str], None] = say
        self._draw: Callable[[], None] = lambda: None
        context.on_activity = self._note_activity

    def go_live(self, stack: ExitStack) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        console, spinner = Console(stderr=True), Spinner("dots", style="cyan")
        live = stack.enter_context(Live(console=console, transient=True, auto_refresh=False, redirect_stderr=False))

        def draw() -> None:
            run = self._context.run
            figures = f"  {self._elapsed()} · cost {run.cost}"
            spinner.text = Text.assemble((printable(one_line(reason(run), 80)), "bold"), (figures, "dim"))
            detail = Text(f"  {printable(self._detail())}", style="dim", no_wrap=True, overflow="ellipsis")
            live.update(Group(spinner, detail), refresh=True)

        self._draw = draw
        self._print = lambda line: console.print(Text(printable(line)), soft_wrap=True)

    async def follow(self) -> None:
        while True:
            self.refresh()
            await asyncio.sleep(_REFRESH_SECONDS)

    def refresh(self) -> None:
        events = self._context.run.events
        for event in events[self._told :]:
            self._activity = ""
            if line := describe(event):
                self._print(f"[{self._elapsed()}] {line}")
        self._told = len(events)
        self._draw()

    def _note_activity(self, activity: str) -> None:
        self._activity = activity

    def _detail(self) -> str:
        run = self._context.run
        if run.state == "waiting" and run.head and (verdict := run.head.verdict):
            return f"checks: {len(verdict.passed)} passed, {len(verdict.failed)} failed, {len(verdict.pending)} running"
        return self._activity

    def _elapsed(self) -> str:
        return str(timedelta(seconds=int(time.monotonic() - self._began))).removeprefix("0:")
