"""Finds out at the start what would otherwise stop a run after its agent was paid."""

import httpx2

from undraft.forges.github.address import Repository, git_url
from undraft.forges.github.app import AppClient
from undraft.forges.github.client import Client
from undraft.forges.github.faults import TokenRejectedError
from undraft.rules.errors import InputError, NotFoundError, OutageError, RefusedError

_APP_NEEDS = dict.fromkeys(("contents", "issues", "pull_requests"), "write")
_APP_NEEDS |= dict.fromkeys(("actions", "checks", "statuses"), "read")


async def check_access(client: Client, repository: Repository, *, needs_issues: bool = False) -> str:
    """The login that Undraft acts as, once it is known to be able to push. Nothing is written.

    Pass `needs_issues` for a repository whose queue is served.
    Raises `InputError` with the remedy, or `OutageError` when GitHub cannot say now.
    """
    slug, is_app = repository.slug, isinstance(client, AppClient)
    try:
        shown = await client.get(f"/repos/{slug}")
        login = str((await client.graphql("query Viewer{viewer{login}}"))["viewer"]["login"])
    except TokenRejectedError as error:
        raise InputError(str(error)) from None
    except NotFoundError:
        remedy = "add it to the App's installation" if is_app else "that your token may see it"
        raise InputError(f"GitHub cannot find {slug}. Check the name, and {remedy}.") from None
    except RefusedError as refusal:
        raise InputError(f"{slug} cannot be read. {refusal}") from None
    if shown["full_name"].lower() != slug.lower():
        raise InputError(f"{slug} is now {shown['full_name']}. Use that name, in your origin and your settings.")
    if shown["archived"]:
        raise InputError(f"{slug} is archived, so nothing can be pushed to it. Unarchive it in its settings.")
    if needs_issues and not shown["has_issues"]:
        raise InputError(f"{slug} has issues turned off. Turn them on in its settings.")
    if isinstance(client, AppClient):
        _check_grants(client.permissions, repository)
    if await _may_push(client, repository):
        return login
    if is_app:
        remedy = "Add it to the App's installation."
    elif shown.get("permissions", {}).get("push") or login.endswith("[bot]"):
        remedy = "Give the token the `repo` scope or, if it has permissions instead, write access to Contents."
    else:
        remedy = "Ask its owner for write access, or sign in as someone who has it."
    raise InputError(f"{login} may not push to {slug}. {remedy}")


def _check_grants(granted: dict[str, str], repository: Repository) -> None:
    if missing := [f"{name}: {need}" for name, need in _APP_NEEDS.items() if granted.get(name) not in (need, "write")]:
        raise InputError(
            f"The App lacks these permissions: {', '.join(missing)}. Add them on its settings page, "
            f"then accept them on {repository.owner}'s installation."
        )


async def _may_push(client: Client, repository: Repository) -> bool:
    """Asks as git does before a push. The API gives only the user's role, and a token may have less."""
    url, login = f"{git_url(repository)}/info/refs?service=git-receive-pack", ("x-access-token", await client.token())
    try:
        async with httpx2.AsyncClient(timeout=30) as http, http.stream("GET", url, auth=login) as reply:
            if reply.status_code in (200, 401, 403, 404):
                return reply.status_code == 200
            trouble = f"HTTP {reply.status_code}"
    except httpx2.RequestError as error:
        trouble = type(error).__name__
    raise OutageError(f"Git on {client.host} is unavailable: {trouble}", cause=client.host)
