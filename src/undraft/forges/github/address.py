"""The ways people and git name a repository, an issue or a pull request on GitHub."""

import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from undraft.rules.errors import InputError
from undraft.rules.record import Record

PUBLIC_HOST = "github.com"

# These names go into URLs and folder names, so `.` and `..` must not match.
_SLUG = r"(?P<owner>[A-Za-z0-9][A-Za-z0-9_-]*)/(?P<name>(?!\.\.?(?:\.git)?(?:[/#]|$))[A-Za-z0-9_.-]+?)(?:\.git)?"
_NUMBER = r"(?P<number>[1-9][0-9]{0,8})"
_URL = r"[a-z+]+://(?:[^/?#\\]*@)?(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]+)?)/"
_SCP = r"(?:[^/@:]+@)?(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*):/?"
_ALIASES = {"www.github.com": PUBLIC_HOST, "ssh.github.com": PUBLIC_HOST}


class Repository(Record):
    host: str
    owner: str
    name: str

    @property
    def slug(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def key(self) -> str:
        """The same however the name was capitalised, as it is to GitHub."""
        return f"{self.host}/{self.slug}".lower()


def default_host(env: Mapping[str, str] = os.environ) -> str:
    """The GitHub that a bare OWNER/REPO is on."""
    if host := env.get("GH_HOST"):
        return host.lower()
    if url := env.get("GITHUB_SERVER_URL"):
        return urlsplit(url).netloc.lower()
    return urlsplit(env.get("GITHUB_API_URL", "")).netloc.lower().removeprefix("api.") or PUBLIC_HOST


def is_enterprise_server(host: str) -> bool:
    return host != PUBLIC_HOST and not host.endswith(".ghe.com")


def git_url(repository: Repository) -> str:
    server = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if urlsplit(server).netloc.lower() != repository.host:
        server = f"https://{repository.host}"
    return f"{server}/{repository.slug}.git"


def parse_origin(url: str) -> Repository | None:
    """The repository that a git remote names, or None when it is not on a GitHub that we know."""
    match = re.fullmatch(rf"{_URL if '://' in url else _SCP}{_SLUG}/?", url.strip())
    host = match and _known_host(match["host"], any_port=not url.startswith("http"))
    return Repository(host=host, owner=match["owner"], name=match["name"]) if match and host else None


def parse_repository(text: str) -> Repository:
    if match := re.fullmatch(rf"{_SLUG}/?", text):
        return Repository(host=default_host(), owner=match["owner"], name=match["name"])
    if repository := parse_origin(text):
        return repository
    raise InputError(f"{text!r} does not name a repository. Write it as OWNER/REPO.")


def parse_reference(text: str) -> tuple[Repository | None, int] | None:
    """Read `42`, `#42`, `owner/repo#42` or the link to an issue or a pull request."""
    if match := re.fullmatch(rf"#?{_NUMBER}", text):
        return None, int(match["number"])
    if match := re.fullmatch(rf"{_SLUG}#{_NUMBER}", text):
        host = default_host()
    elif match := re.fullmatch(rf"{_URL}{_SLUG}/(?:issues|pull)/{_NUMBER}(?:[/?#].*)?", text):
        host = _known_host(match["host"], any_port=False) or _refuse_host(match["host"])
    else:
        return None
    return Repository(host=host, owner=match["owner"], name=match["name"]), int(match["number"])


def _known_host(address: str, *, any_port: bool) -> str | None:
    address = address.lower()
    name = address.partition(":")[0]
    for host in (default_host(), PUBLIC_HOST):
        # ssh has a port of its own, so only the name can be compared.
        if host in (address, _ALIASES.get(name)) or (any_port and host.partition(":")[0] == name):
            return host
    return None


def _refuse_host(host: str) -> str:
    # A pasted link must not decide where the token is sent.
    raise InputError(f"{host} is not a GitHub that Undraft knows. For an Enterprise Server, set GH_HOST={host}.")
