"""The forges that one process talks to. Its runs share one client, and so one request budget, for each host."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from undraft.actions.context import Context
from undraft.forges.fence import confirm_right_to_write
from undraft.forges.forge import Forge
from undraft.forges.github.address import Repository
from undraft.forges.local.ci import LocalCi
from undraft.forges.local.forge import LocalForge
from undraft.rules.tickets import Place
from undraft.store.journal import Journal
from undraft.store.store import Store
from undraft.workspace.git import Remote
from undraft.workspace.held import held_secrets
from undraft.workspace.mirror import Mirror

if TYPE_CHECKING:
    from undraft.forges.github.auth import Clients
    from undraft.forges.github.client import Client


def repository_of(place: Place) -> Repository:
    host, owner, name = place.repository.split("/")
    return Repository(host=host, owner=owner, name=name)


class Connections:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.scrubber = held_secrets()
        self._clients: Clients | None = None
        self._forges: dict[str, Forge] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._clients:
            await self._clients.aclose()

    async def client(self, place: Place) -> "Client":
        # A run on the local forge never pays for importing the HTTP client.
        from undraft.forges.github.auth import Clients

        self._clients = self._clients or Clients(self.scrubber)
        return await self._clients.of(repository_of(place))

    async def check_access(self, place: Place, *, needs_issues: bool = True) -> None:
        """Raises, with the remedy, unless we may push."""
        if place.forge == "github":
            from undraft.forges.github.access import check_access

            await check_access(await self.client(place), repository_of(place), needs_issues=needs_issues)

    async def forge(self, place: Place) -> Forge:
        if place.forge == "local":
            return LocalForge(self.store, Path(place.repository), self.scrubber)
        from undraft.forges.github.forge import GitHubForge

        if place.repository not in self._forges:
            self._forges[place.repository] = GitHubForge(await self.client(place), repository_of(place), self.scrubber)
        return self._forges[place.repository]

    def mirror(self, place: Place, forge: Forge) -> Mirror:
        async def remote() -> Remote:
            found = await forge.remote()
            confirm_right_to_write()
            return found

        return Mirror(self.store.home.mirror(place.repository), remote, place.host)

    async def context(self, journal: Journal) -> Context:
        place = journal.run.place
        forge = await self.forge(place)
        mirror = self.mirror(place, forge)
        self.scrubber.update(held_secrets(journal.run.settings.agent))
        if isinstance(forge, LocalForge):
            forge.ci = LocalCi(journal, mirror, self.scrubber)
        return Context(journal, forge, mirror, self.scrubber)
