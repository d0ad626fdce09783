"""What must hold before a run starts or continues, checked while nothing has been written or paid for."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from undraft.actions.settings import settings_from
from undraft.agents.programs import choose_agent, require_program, who_pays
from undraft.engine.connections import Connections
from undraft.operations.init import suggest_commands
from undraft.operations.places import names_of
from undraft.panel.base import Base
from undraft.panel.lenses import load_lenses
from undraft.rules.calls import Payer
from undraft.rules.errors import InputError
from undraft.rules.layers import REPOSITORY_FILE, Layer
from undraft.rules.settings import AgentName, Settings
from undraft.rules.tickets import Place
from undraft.workspace.checkout import Checkout
from undraft.workspace.process import probe


@dataclass
class Preflight:
    settings: Settings
    base_tip: str
    committed: bytes | None
    """The repository's settings file on the base branch."""
    payers: dict[AgentName, Payer] = field(default_factory=dict)

    @property
    def payer(self) -> Payer:
        assert self.settings.agent.name
        return self.payers[self.settings.agent.name]

    def require_logins(self) -> None:
        """For new work. Under a run that has begun, a missing login only pauses."""
        for payer in self.payers.values():
            if not payer.logged_in:
                raise InputError(payer.description)

    @property
    def billing(self) -> list[str]:
        return [
            f"The {name} agent is paid for by {payer.description}." if payer.logged_in else payer.description
            for name, payer in self.payers.items()
        ]


async def read_settings(
    connections: Connections, place: Place, base: str, flags: Layer, *, needs_ci: bool = True
) -> Preflight:
    mirror = connections.mirror(place, await connections.forge(place))
    if not (base_tip := (await mirror.fetch(base))[base]):
        raise InputError(f"{place.name} has no branch {base}. Name an existing one with --base.")
    committed = await mirror.read_file(base_tip, REPOSITORY_FILE)
    settings = settings_from(connections.store.home, await names_of(place), committed, flags)
    if place.forge == "local" and needs_ci:
        await _check_local(settings, flags, Checkout(Path(place.repository)))
    await load_lenses(settings, await Base.list(mirror, base_tip))
    return Preflight(settings, base_tip, committed)


async def preflight(connections: Connections, place: Place, base: str, flags: Layer) -> Preflight:
    checked = await read_settings(connections, place, base, flags)
    settings = checked.settings
    chosen = choose_agent(settings.agent)
    agent = settings.agent.model_copy(update={"name": chosen})
    agents = list(dict.fromkeys([chosen, *(cell.agent for cell in settings.review.panel if cell.agent)]))
    for name in agents:
        require_program(name, agent)
    payers, _ = await asyncio.gather(asyncio.gather(*(who_pays(name, agent) for name in agents)), probe(agent))
    checked.settings, checked.payers = (
        settings.model_copy(update={"agent": agent}),
        dict(zip(agents, payers, strict=True)),
    )
    return checked


async def _check_local(settings: Settings, flags: Layer, checkout: Checkout) -> None:
    if settings.build.merge != "never":
        raise InputError('The local forge never moves your base branch. Set merge = "never" under [build].')
    # --no-ci is an empty list among the flags.
    if not any(map(str.strip, settings.ci.commands)) and flags.get("ci", {}).get("commands") != []:
        has_own_file = (checkout.root / REPOSITORY_FILE).exists()
        suggested = " ".join(f"--ci '{command}'" for command in (await suggest_commands(checkout)).ci)
        raise InputError(
            "The local forge needs ci.commands, or untested work would look ready. "
            + (f"This repository suggests: {suggested}. Pass that" if suggested else "Pass --ci 'COMMAND'")
            + ", or save commands with `undraft init`, or pass --no-ci to go without."
            + (f" {REPOSITORY_FILE} counts only once it is committed on the base branch." if has_own_file else "")
        )
