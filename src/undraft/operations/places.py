"""From the folder that a person is in, to the repository that a run works on."""

import asyncio
from pathlib import Path

from undraft.forges.github.address import Repository, parse_origin
from undraft.rules.errors import InputError
from undraft.rules.tickets import Place
from undraft.workspace.checkout import Checkout
from undraft.workspace.ssh import without_alias


async def require_checkout(folder: Path) -> Checkout:
    checkout = await Checkout.find(folder)
    if not checkout:
        raise InputError(f"{folder} is not inside a git repository. Change to your repository, or run `git init`.")
    if not await checkout.head():
        raise InputError(f"{checkout.root} has no commit yet. Make one, so that there is a base to start from.")
    return checkout


async def origin_on_github(checkout: Checkout) -> Repository | None:
    url = await checkout.origin_url() or ""
    return parse_origin(url) or parse_origin(await asyncio.to_thread(without_alias, url))


async def places_of(checkout: Checkout) -> list[Place]:
    """GitHub, if the origin is there, and then the local forge."""
    root, origin = str(checkout.root), await origin_on_github(checkout)
    local = Place(forge="local", repository=root, checkout=root)
    return [Place(forge="github", repository=origin.key, checkout=root), local] if origin else [local]


async def names_of(place: Place) -> list[str]:
    """What a `[repo."..."]` table may call it. On the local forge, that includes its name on GitHub."""
    if place.forge == "local":
        return [each.repository for each in await places_of(Checkout(Path(place.repository)))]
    return [place.repository, *filter(None, [place.checkout])]


async def place_of(checkout: Checkout, *, local: bool = False) -> Place:
    """The forge that work in this checkout goes to."""
    return (await places_of(checkout))[-1 if local else 0]
