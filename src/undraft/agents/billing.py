"""Whether a CLI pays with its own login or with a key from the environment."""

import asyncio
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from subprocess import DEVNULL, PIPE, STDOUT, TimeoutExpired, run

from undraft.rules.calls import Payer
from undraft.rules.settings import AgentSettings

_STATUS_SECONDS = 20
NO_LOGIN = Payer(description="no login", billed=None, logged_in=False)
UNKNOWN_LOGIN = Payer(description="a login that it does not describe", billed=None, logged_in=True)

# Who was said to pay goes on paying: a login that lapses overnight must not hand the bill to a key.
_settled: dict[object, Payer] = {}


@dataclass(frozen=True)
class Account:
    """How to learn who pays for a CLI's calls."""

    name: str
    status_command: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    """What the CLI needs to find its login. It holds no key."""
    read_status: Callable[[str], Payer]
    key_names: tuple[str, ...]
    login_command: str

    async def keys(self, settings: AgentSettings) -> dict[str, str]:
        """The keys that a call gets."""
        present = {name: os.environ[name] for name in self.key_names if os.environ.get(name)}
        named = {name: key for name, key in present.items() if name in settings.env}
        if named or not present:
            return named
        return {} if (await self._own_login()).logged_in else present

    async def payer(self, settings: AgentSettings) -> Payer:
        if keys := await self.keys(settings):
            return Payer(description=f"the API key in {next(iter(keys))}", billed=True, logged_in=True)
        login = await self._own_login()
        if not login.logged_in:
            remedy = f"run `{self.login_command}`, or set {self.key_names[0]}"
            return login.model_copy(update={"description": f"{self.name} is not logged in: {remedy}"})
        return login

    async def _own_login(self) -> Payer:
        identity = (self.status_command, *sorted(self.env.items()))
        if identity in _settled:
            return _settled[identity]
        login = self.read_status(await asyncio.to_thread(self._status))
        if login != UNKNOWN_LOGIN and (login.logged_in or any(map(os.environ.get, self.key_names))):
            _settled[identity] = login
        return login

    def _status(self) -> str:
        try:
            # Not confined, so it starts where no repository's settings apply.
            done = run(
                self.status_command,
                env=self.env,
                cwd="/",
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=STDOUT,
                timeout=_STATUS_SECONDS,
            )
        except (OSError, TimeoutExpired):
            return ""
        return done.stdout.decode(errors="replace")
