"""The dashboard's token. It lives in the data folder, which confined agents cannot see."""

import os
import secrets
import tempfile
from contextlib import suppress

from undraft.rules.errors import InputError
from undraft.store.home import Home

_SHORTEST = 20


def dashboard_token(home: Home) -> str:
    """The same at every start, so that a bookmark keeps working. Deleting the file signs every browser out."""
    path = home.data / "dashboard-token"
    if not path.exists():
        home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linking a finished 0600 file into place lets two servers that start together agree on one token.
        with tempfile.NamedTemporaryFile("w", dir=home.data) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.link(draft.name, path)
    path.chmod(0o600)
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(token) < _SHORTEST or not (token.isascii() and token.replace("-", "").replace("_", "").isalnum()):
        raise InputError(
            f"{path} must hold at least {_SHORTEST} letters, digits, - or _. Delete it, and a new token is made."
        )
    return token
