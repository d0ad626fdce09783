"""Who someone is to a repository."""

from urllib.parse import quote

from undraft.forges.github.address import Repository
from undraft.forges.github.client import Client
from undraft.forges.github.replies import Json
from undraft.rules.errors import RefusedError
from undraft.rules.pulls import Person

_BOT_SUFFIX = "[bot]"
_REMEMBERED_FOR = 60
"""Seconds. Short, because it is how long a person can still steer a run after losing access."""


def named(actor: Json | None) -> Person:
    """A person whose access was not asked about. A deleted account has no actor."""
    if actor is None:
        return Person(login="ghost")
    login = actor["login"]
    # GraphQL drops the suffix that tells an App from the user of the same name.
    if actor.get("__typename") == "Bot" and not login.endswith(_BOT_SUFFIX):
        login += _BOT_SUFFIX
    return Person(login=login, is_bot=login.endswith(_BOT_SUFFIX))


class People:
    def __init__(self, client: Client, repository: Repository) -> None:
        self._client = client
        self._repository = repository
        self._known: dict[str, Person] = {}
        self._forget_at = 0.0

    async def confirmed(self, actor: Json | None) -> Person:
        person = named(actor)
        # An imported placeholder may share its login with a real user, and must not get that user's access.
        if actor is None or actor["__typename"] != "User" or person.is_bot:
            return person
        if (now := self._client.clock.monotonic()) >= self._forget_at:
            self._known, self._forget_at = {}, now + _REMEMBERED_FOR
        known = self._known
        if person.login not in known:
            known[person.login] = Person(login=person.login, can_write=await self._can_write(person.login))
        return known[person.login]

    async def _can_write(self, login: str) -> bool:
        try:
            access = await self._client.get(f"/repos/{self._repository.slug}/collaborators/{quote(login)}/permission")
        except RefusedError:
            # The account is gone, or our token may not ask. What is not confirmed is not trusted.
            return False
        return access["permission"] in ("admin", "write")
