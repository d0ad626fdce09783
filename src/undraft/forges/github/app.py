"""Signing in as a GitHub App."""

import os
import re
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from undraft.forges.github.budget import Clock
from undraft.forges.github.client import Client
from undraft.forges.github.faults import TokenRejectedError
from undraft.forges.github.replies import Json, seconds
from undraft.rules.decoding import decode_leniently
from undraft.rules.errors import InputError, OutageError, RefusedError
from undraft.rules.secrets import Scrubber

_ID, _KEY_FILE = "UNDRAFT_APP_ID", "UNDRAFT_APP_KEY_FILE"
_LARGEST_KEY = 65_536
_RENEW_EARLY = 600
"""Seconds. Git cannot renew a token in the middle of a long clone."""


@dataclass(frozen=True)
class App:
    id: str
    key: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self | None:
        app_id, path = (os.environ.get(name, "").strip() for name in (_ID, _KEY_FILE))
        if not app_id and not path:
            return None
        if not app_id or not path:
            raise InputError(f"Signing in as a GitHub App takes both {_ID} and {_KEY_FILE}. Set both, or neither.")
        if "PRIVATE KEY" in path or "\n" in path:
            raise InputError(f"{_KEY_FILE} holds a key. Save the key in a file, and set it to that file's path.")
        if not re.fullmatch(r"[\w.]+", app_id):
            raise InputError(f"{_ID} must be the App ID or the client ID from the App's settings page.")
        try:
            with Path(path).expanduser().open("rb") as file:
                return cls(app_id, decode_leniently(file.read(_LARGEST_KEY)).replace("\r\n", "\n").strip())
        except OSError as error:
            raise InputError(f"{_KEY_FILE} cannot be read: {error.strerror}. Set it to the App's .pem file.") from None

    def sign(self, now: float) -> str:
        # Slow to import, and only an App needs it.
        import jwt

        # GitHub refuses a token from the future, and one that lasts more than ten minutes.
        claims = {"iss": self.id, "iat": int(now) - 60, "exp": int(now) + 480}
        try:
            return jwt.encode(claims, jwt.Key.load(self.key, "RS256"), algorithm="RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise InputError(
                f"{_KEY_FILE} is not an RSA private key. Generate one on the App's settings page, and use that file."
            ) from None


class AppClient(Client):
    """The App's installation on one owner's account. With no owner, its only installation."""

    def __init__(self, host: str, owner: str | None, app: App, scrubber: Scrubber, clock: Clock | None = None) -> None:
        super().__init__(host, self._issue_token, clock=clock)
        self.permissions: dict[str, str] = {}
        """What the installation has granted, such as `{"contents": "write"}`. Known once there is a token."""
        self._owner, self._app, self._scrubber = owner, app, scrubber
        self._renew_at = 0.0
        scrubber.add(app.key)

    async def token(self, rejected: str | None = None) -> str:
        token = await super().token(rejected)
        return token if self.clock.now() < self._renew_at else await super().token(rejected=token)

    async def _issue_token(self, had_one: bool) -> str:
        async def sign(_again: bool) -> str:
            # A first refusal tells the client GitHub's time, so a second try gets past a wrong clock here.
            signed = self._app.sign(as_app.server_now())
            self._scrubber.add(signed)
            return signed

        try:
            async with aclosing(Client(self.host, sign, clock=self.clock)) as as_app:
                installation = self._choose(await as_app.pages("/app/installations"))
                issued = await as_app.write("POST", f"/app/installations/{installation['id']}/access_tokens", {})
        except (TokenRejectedError, RefusedError) as error:
            rejected = f"{self.host} rejected the App. Check that {_ID} and {_KEY_FILE} belong to the same App there."
            message = str(error) if isinstance(error, RefusedError) else rejected
            raise (OutageError(message, cause=self.host) if had_one else InputError(message)) from None
        self._scrubber.add(issued["token"])
        self.permissions = issued.get("permissions", {})
        self._renew_at = self.clock.now() + seconds(issued["expires_at"]) - as_app.server_now() - _RENEW_EARLY
        return str(issued["token"])

    def _choose(self, installations: list[Json]) -> Json:
        owner = self._owner and self._owner.lower()
        found = [each for each in installations if owner in (None, (each["account"] or {}).get("login", "").lower())]
        if not found:
            raise RefusedError(
                f"The App is not installed for {self._owner or 'any account'}. Install it from its settings page."
            )
        if len(found) > 1:
            raise RefusedError(f"The App has several installations. Unset {_ID} and use a token for this command.")
        return found[0]
