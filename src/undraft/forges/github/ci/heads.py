"""Finds the commit that a wait is about, and the settings that its repository asks for."""

import base64
from urllib.parse import quote

from undraft.forges.github.address import Repository
from undraft.forges.github.ci.suites import where_readable
from undraft.forges.github.client import Client
from undraft.forges.github.faults import GitHubRefusedError, is_not_offered
from undraft.forges.github.replies import Json
from undraft.rules.errors import NotFoundError, RefusedError


class HeadReader:
    def __init__(self, client: Client, repository: Repository) -> None:
        self._client = client
        self._root = f"/repos/{repository.slug}"

    async def pull(self, number: int) -> Json:
        return dict(await self._client.get(f"{self._root}/pulls/{number}"))

    async def pull_at(self, commit: str) -> Json | None:
        """The open pull request whose head is this commit."""
        for listed in await where_readable(self._client.pages(f"{self._root}/commits/{commit}/pulls")):
            # A fork's commit is also listed with the pull requests that it has in other repositories.
            is_here = f"/repos/{listed['base']['repo']['full_name']}".lower() == self._root.lower()
            if is_here and listed["state"] == "open" and listed["head"]["sha"] == commit:
                return await self.pull(listed["number"])
        return None

    async def tip(self, pull: Json) -> str | None:
        """Where its branch is now; GitHub moves the head there a few seconds later. None when that is hidden."""
        if pull["state"] != "open":
            return str(pull["head"]["sha"])
        if not (source := pull["head"]["repo"]):
            return None
        try:
            branch = await self._client.get(f"/repos/{source['full_name']}/branches/{quote(pull['head']['ref'])}")
        except RefusedError:
            return None
        return str(branch["commit"]["sha"])

    async def newest(self, pull: Json) -> str:
        """Straight after a push, the pull request still shows the old head, with its finished checks."""
        return await self.tip(pull) or str((await self.pull(pull["number"]))["head"]["sha"])

    async def commit(self, sha: str) -> str:
        """The whole name of a commit. GitHub lists empty checks even for one that it has never seen."""
        try:
            return str((await self._client.get(f"{self._root}/commits/{sha}"))["sha"])
        except GitHubRefusedError as error:
            if error.status in (409, 422):
                raise NotFoundError(str(error)) from error
            raise

    async def branches_at(self, commit: str) -> tuple[str, ...]:
        found = await where_readable(self._client.get(f"{self._root}/commits/{commit}/branches-where-head"))
        return tuple(branch["name"] for branch in found)

    async def file(self, path: str, branch: str | None) -> bytes | None:
        """None when it is absent, or hidden from the token. With no branch, the default one is read."""
        try:
            found = await self._client.get(f"{self._root}/contents/{path}", **({"ref": branch} if branch else {}))
        except RefusedError as refusal:
            if is_not_offered(refusal):
                return None
            raise
        return base64.b64decode(found["content"]) if "content" in found else None
