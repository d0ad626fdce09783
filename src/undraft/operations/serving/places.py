"""What a server works on, and whether it could."""

from dataclasses import dataclass
from pathlib import Path

from undraft.engine.connections import Connections
from undraft.forges.github.address import parse_repository
from undraft.operations.places import places_of, require_checkout
from undraft.operations.preflight import Preflight, preflight
from undraft.rules.errors import InputError
from undraft.rules.settings import ServedRepository, ServeSettings
from undraft.rules.tickets import Place
from undraft.workspace.checkout import Checkout


@dataclass(frozen=True)
class Served:
    place: Place
    agents: int


async def served_places(settings: ServeSettings, folder: Path) -> list[Served]:
    """With none listed, the repository that `folder` is in."""
    if not settings.repos and not await Checkout.find(folder):
        raise InputError(
            f"There is nothing to serve: {folder} is not inside a git repository. "
            'Change to one, or list some under [serve] in your settings, as in repos = ["OWNER/REPO"].'
        )
    found: dict[str, Served] = {}
    for entry in settings.repos or [ServedRepository(repo=str(folder))]:
        for place in await _places(entry):
            if place.repository in found:
                raise InputError(f"[serve] lists {place.name} twice. Keep one entry.")
            found[place.repository] = Served(place, entry.agents or settings.agents_per_repo or settings.agents)
    return list(found.values())


async def check_place(place: Place, connections: Connections) -> Preflight:
    """Raises, with the remedy, for whatever would keep every ticket of a GitHub repository from starting."""
    await connections.check_access(place)
    checked = await preflight(connections, place, await (await connections.forge(place)).default_branch(), {})
    checked.require_logins()
    return checked


async def _places(entry: ServedRepository) -> list[Place]:
    if entry.repo.startswith(("/", "~", ".")):
        if entry.checkout:
            raise InputError(f"[serve]: {entry.repo} is a checkout already. Leave out `checkout`.")
        return await places_of(await _checkout(entry.repo))
    root = str((await _checkout(entry.checkout)).root) if entry.checkout else None
    return [Place(forge="github", repository=parse_repository(entry.repo).key, checkout=root)]


async def _checkout(path: str) -> Checkout:
    folder = Path(path).expanduser()
    if not folder.is_absolute() or not folder.is_dir():
        raise InputError(f"[serve]: {path} is not the whole path of a folder. Write it from / or from ~.")
    return await require_checkout(folder)
