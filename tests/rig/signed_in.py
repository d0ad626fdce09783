"""A forge on the test GitHub, whose client never really waits."""

from collections.abc import AsyncIterator, Callable

import pytest

from tests.rig.github import GitHub, Pull, Repo, Token
from undraft.forges.github.address import parse_repository
from undraft.forges.github.budget import Clock
from undraft.forges.github.client import Client
from undraft.forges.github.forge import GitHubForge
from undraft.rules.secrets import Scrubber

SECRET = "correct-horse-battery-staple"
SignIn = Callable[..., GitHubForge]
NewClient = Callable[..., Client]


class SkippingClock(Clock):
    skipped = 0.0

    def monotonic(self) -> float:
        return self.skipped

    async def sleep(self, seconds: float) -> None:
        self.skipped += seconds


@pytest.fixture
def forge_clock() -> SkippingClock:
    return SkippingClock()


@pytest.fixture
async def new_client(github: GitHub, forge_clock: SkippingClock) -> AsyncIterator[NewClient]:
    clients: list[Client] = []

    def client_with(token: Token = github.token) -> Client:
        async def give_token(_had_one: bool) -> str:
            return token.value

        clients.append(Client(github.host, give_token, clock=forge_clock))
        return clients[-1]

    yield client_with
    for client in clients:
        await client.aclose()


@pytest.fixture
def sign_in(new_client: NewClient, repo: Repo) -> SignIn:
    return lambda *token: GitHubForge(new_client(*token), parse_repository(repo.slug), Scrubber([SECRET]))


@pytest.fixture
def github_forge(sign_in: SignIn) -> GitHubForge:
    return sign_in()


@pytest.fixture
def topic_pull(repo: Repo) -> Pull:
    repo.commit("topic", {"new.py": "one\ntwo\nthree\n"})
    return repo.open_pull("topic", "A change", "Why", draft=True)
