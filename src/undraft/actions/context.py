"""What every action works with."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from undraft.forges.forge import Forge
from undraft.rules.errors import UndraftError
from undraft.rules.pulls import PullRequest
from undraft.rules.run import Run
from undraft.rules.secrets import Scrubber
from undraft.rules.stories.progress import Progress
from undraft.rules.units import Head
from undraft.store.journal import Journal
from undraft.store.store import Store
from undraft.workspace.confine import Confinement
from undraft.workspace.mirror import Mirror
from undraft.workspace.workspace import Workspace

_LISTEN_SECONDS = 3


class RunFailedError(UndraftError):
    """The run cannot go on. Its message is the reason that the failure path reports."""


@dataclass
class Context:
    journal: Journal
    forge: Forge
    mirror: Mirror
    scrubber: Scrubber
    on_activity: Callable[[str], None] = field(default=lambda _: None)
    until_news: Callable[[], Awaitable[object]] = field(default=lambda: asyncio.sleep(_LISTEN_SECONDS))
    """Returns when the forge is worth another look, during a long action."""
    is_watched: bool = False
    """A server says when the forge has news, so the run need not poll."""
    seat: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    """Held around each of the agent calls that an action makes side by side."""
    seen_pull: PullRequest | None = None
    """The pull request as the forge showed it just before this action."""
    caught_up_at: float = 0

    @property
    def run(self) -> Run:
        return self.journal.run

    @property
    def store(self) -> Store:
        return self.journal.store

    @property
    def head(self) -> Head:
        assert self.run.head
        return self.run.head

    @property
    def stories(self) -> Progress:
        assert self.run.stories
        return self.run.stories

    @property
    def pull(self) -> PullRequest:
        assert self.run.pull
        return self.seen_pull or self.run.pull

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.store.home.workspace(self.run.id), self.mirror, self.run.branch, self.run.start.identity)

    @property
    def side_folder(self) -> Path:
        """For reviews and other read-only calls, which never see the implementer's clone."""
        return self.store.home.side_folder(self.run.id)

    @property
    def handouts(self) -> Path:
        """Files for the implementer to read. It cannot write there, so no link of its making redirects our writes."""
        folder = self.workspace.root / "handouts"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def confinement(self) -> Confinement:
        workspace, readable = self.workspace, (*self.workspace.readable, self.handouts)
        return Confinement(
            self.run.settings.agent, workspace.tree, workspace.scratch, readable, self.store.home.private
        )

    @property
    def logs(self) -> Path:
        folder = self.store.home.logs(self.run.id)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def now(self) -> float:
        return self.store.clock.now()

    async def fetch_tips(self) -> tuple[str | None, str]:
        """The run's branch and its base, as the forge has them now."""
        run = self.run
        tips = await self.mirror.fetch(run.branch, run.base)
        if not (base_tip := tips[run.base]):
            raise RunFailedError(f"the base branch {run.base} no longer exists")
        return tips[run.branch], base_tip
