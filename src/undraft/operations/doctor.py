"""Checking everything that a run needs, each on its own, so that one fault does not hide the next."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from undraft.actions.settings import settings_from, user_settings
from undraft.agents.programs import choose_agent, require_program, who_pays
from undraft.engine.connections import Connections
from undraft.forges.github.address import default_host
from undraft.operations.places import names_of, place_of, require_checkout
from undraft.operations.preflight import read_settings
from undraft.rules.errors import InputError, UndraftError
from undraft.rules.layers import REPOSITORY_FILE, Layer, check_layer, parse_toml
from undraft.rules.settings import Settings
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.workspace.checkout import Checkout
from undraft.workspace.git import git
from undraft.workspace.process import probe

_OLDEST_GIT = (2, 38)
# A run may be given its CI as an option, so settings without any are no fault.
_NO_CI: Layer = {"ci": {"commands": []}}


@dataclass
class Diagnosis:
    name: str
    ok: bool = True
    detail: str = ""


async def diagnose(home: Home, folder: Path) -> list[Diagnosis]:
    found: list[Diagnosis] = []

    @contextmanager
    def checking(name: str) -> Iterator[Diagnosis]:
        found.append(diagnosis := Diagnosis(name))
        try:
            yield diagnosis
        except UndraftError as error:
            diagnosis.ok, diagnosis.detail = False, str(error)

    settings, store = Settings(), None
    with checking("git") as diagnosis:
        diagnosis.detail = await _git_version(folder)
    has_git = diagnosis.ok
    with checking("your settings") as diagnosis:
        settings = mine = user_settings(home)
        _check_notify(mine.notify.urls)
        diagnosis.detail = str(home.config) + ("" if home.config.exists() else " (not there; the defaults apply)")
    with checking("store") as diagnosis:
        store = Store.open(home)
        diagnosis.detail = store.engine.url.render_as_string(hide_password=True)
    checkout = committed = None
    if has_git and store:
        with checking("repository") as diagnosis:
            diagnosis.detail = "none here. Run this in your repository too, to check its login and settings"
            if checkout := await Checkout.find(folder):
                place = await place_of(await require_checkout(folder))
                async with Connections(store) as connections:
                    base = await (await connections.forge(place)).default_branch()
                    committed = (await read_settings(connections, place, base, _NO_CI)).committed
                    settings = settings_from(home, await names_of(place), committed, {})
                    await connections.check_access(place)
                diagnosis.detail = f"{place.name}, on the {place.forge} forge, with the base {base}"
                if place.forge == "local":
                    diagnosis.detail += await _local_advice(checkout, settings)
    if checkout and (own := checkout.root / REPOSITORY_FILE).is_file():
        with checking(REPOSITORY_FILE) as diagnosis:
            check_layer(str(own), parse_toml(str(own), own.read_bytes()), is_users=False)
            is_used = own.read_bytes().splitlines() == (committed or b"").splitlines()
            diagnosis.detail = "valid" if is_used else "valid, but runs use it only as committed on the base branch"
    with checking("confinement") as diagnosis:
        await probe(settings.agent)
        is_off = settings.agent.sandbox == "none"
        diagnosis.detail = 'off, by sandbox = "none"' if is_off else "a confined process could not write outside"
    for named in dict.fromkeys(
        [settings.agent.name, *(cell.agent or settings.agent.name for cell in settings.review.panel)]
    ):
        with checking("agent") as diagnosis:
            name = named or choose_agent(settings.agent)
            require_program(name, settings.agent)
            payer = await who_pays(name, settings.agent)
            diagnosis.ok = payer.logged_in
            diagnosis.detail = f"{name}, paid by {payer.description}" if payer.logged_in else payer.description
    return found


async def _local_advice(checkout: Checkout, settings: Settings) -> str:
    advice = ""
    if await checkout.origin_url():
        advice += f". Its origin is not on {default_host()}; for an Enterprise Server, set GH_HOST"
    if not any(map(str.strip, settings.ci.commands)):
        advice += ". It has no ci.commands: save some with `undraft init`, or give each run --ci or --no-ci"
    return advice


async def _git_version(folder: Path) -> str:
    wanted = ".".join(map(str, _OLDEST_GIT))
    if not shutil.which("git"):
        raise InputError(f"git is not on PATH. Install git {wanted} or later.")
    version = await git("--version", cwd=folder)
    if tuple(map(int, version.split()[2].split(".")[:2])) < _OLDEST_GIT:
        raise InputError(f"{version} is too old. Install git {wanted} or later.")
    return version


def _check_notify(urls: tuple[str, ...]) -> None:
    for number, url in enumerate(urls, 1):
        import apprise

        if not apprise.Apprise().add(url):
            raise InputError(f"Entry {number} of notify.urls is not an Apprise URL. Correct it or remove it.")
