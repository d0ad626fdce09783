"""GitHub Apps: their signatures, installations and tokens."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.rig.github import shapes
from tests.rig.github.accounts import Token, User
from tests.rig.github.repo import Repo
from tests.rig.github.routing import route
from tests.rig.github.web import ApiError, Request, Response, timestamp

if TYPE_CHECKING:
    from tests.rig.github.hub import GitHub


@cache
def _key_of(slug: str) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class App:
    def __init__(self, github: GitHub, slug: str) -> None:
        self.github, self.id, self.user = github, github.next_id(), github.user(f"{slug}[bot]")
        self.key = _key_of(slug)
        self.owners: list[User] = []
        self.tokens: list[Token] = []
        self.permissions = dict.fromkeys(("contents", "issues", "pull_requests", "actions"), "write")
        self.permissions |= dict.fromkeys(("checks", "statuses", "metadata"), "read")

    def install(self, repo: Repo) -> None:
        repo.roles[self.user] = "write"
        self.owners += [] if repo.owner in self.owners else [repo.owner]

    def env(self, folder: Path) -> dict[str, str]:
        """Saves the key in `folder`, in the form that GitHub hands out."""
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        (path := folder / f"app-{self.id}.pem").write_bytes(self.key.private_bytes(*form))
        return {"UNDRAFT_APP_ID": str(self.id), "UNDRAFT_APP_KEY_FILE": str(path)}

    def token_for(self, signed: str) -> Token | None:
        options = {"verify_exp": False, "verify_iat": False, "require": ["iat", "exp"]}
        try:
            claims = jwt.decode(
                signed, jwt.Key.load(self.key.public_key(), "RS256"), ["RS256"], options, issuer=str(self.id)
            )
        except jwt.InvalidTokenError:
            return None
        now = self.github.clock()
        return Token(signed, self.user, "app") if claims["iat"] <= now < claims["exp"] <= now + 600 else None


def _app_of(request: Request) -> App:
    return next(app for app in request.github.apps if app.user is request.user)


@route("GET", "/app/installations")
def list_installations(request: Request) -> Response:
    def show(owner: User) -> shapes.Json:
        # The description has an account be both a user and an enterprise.
        enterprise = {"name": owner.login, "slug": owner.login, "created_at": None, "updated_at": None}
        return {"id": owner.database_id, "account": shapes.full_user(owner) | enterprise}

    return request.page(_app_of(request).owners, show)


@route("POST", "/app/installations/{installation_id}/access_tokens")
def create_token(request: Request) -> Response:
    app, github = _app_of(request), request.github
    owner = next((each for each in app.owners if str(each.database_id) == request.params["installation_id"]), None)
    if owner is None:
        raise ApiError(404, "Not Found")
    app.tokens.append(token := github.create_token(app.user))
    token.owner, token.expires_at = owner, github.clock() + 3600
    token.may_push = app.permissions.get("contents") == "write"
    return Response(
        201, {"token": token.value, "expires_at": timestamp(token.expires_at), "permissions": app.permissions}
    )
