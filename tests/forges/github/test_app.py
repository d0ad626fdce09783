from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

import pytest

from tests.rig.github import GitHub, Pull, Repo
from tests.rig.github.apps import App as RigApp
from undraft.forges.github.access import check_access
from undraft.forges.github.address import parse_repository
from undraft.forges.github.app import App, AppClient
from undraft.forges.github.auth import Clients, connect
from undraft.forges.github.budget import Clock
from undraft.forges.github.forge import GitHubForge
from undraft.rules.errors import InputError, NotFoundError, OutageError
from undraft.rules.secrets import Scrubber
from undraft.workspace.git import git

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def app(github: GitHub, repo: Repo, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> RigApp:
    app = github.create_app()
    app.install(repo)
    for name, value in app.env(tmp_path).items():
        monkeypatch.setenv(name, value)
    return app


@pytest.fixture
async def clients() -> AsyncIterator[Clients]:
    async with aclosing(Clients(Scrubber())) as clients:
        yield clients


async def test_it_posts_as_the_app_knows_its_posts_and_holds_its_secrets(
    app: RigApp, github: GitHub, repo: Repo, topic_pull: Pull, tmp_path: Path
):
    async with aclosing(await connect(github.host, scrubber := Scrubber())) as client:
        forge = GitHubForge(client, parse_repository(repo.slug), scrubber)
        assert await check_access(client, parse_repository(repo.slug)) == "acme-undraft[bot]"
        topic_pull.comment("<!-- undraft:status -->\nReady")
        await forge.comment(1, "status", "Working")
        comments = (await forge.news(1)).comments
    assert [(post.author.login, post.is_ours) for post in comments] == [("maintainer", False), (app.user.login, True)]
    key_line = next(tmp_path.glob("*.pem")).read_text().splitlines()[3]
    secrets = {key_line, *(request.token.value for request in github.requests)}
    assert {scrubber(secret) for secret in secrets} == {"[redacted]"}


async def test_each_owner_has_its_own_token(app: RigApp, clients: Clients, github: GitHub):
    for slug in ("acme/docs", "Globex/site"):
        app.install(github.create_repo(slug))
    shop, docs, site = [await clients.of(parse_repository(slug)) for slug in ("acme/shop", "ACME/docs", "globex/site")]
    assert shop is docs
    assert (await site.get("/repos/globex/site"))["name"] == "site"
    with pytest.raises(NotFoundError):
        await shop.get("/repos/globex/site")
    with pytest.raises(InputError, match="not installed for initech"):
        await clients.of(parse_repository("initech/app"))
    with pytest.raises(InputError, match="several installations"):
        await connect(github.host, Scrubber())


async def test_without_an_app_all_owners_share_one_client(clients: Clients, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.delenv("UNDRAFT_APP_ID")
    monkeypatch.delenv("UNDRAFT_APP_KEY_FILE")
    assert await clients.of(parse_repository("acme/shop")) is await clients.of(parse_repository("globex/site"))


@pytest.mark.parametrize("skew", [0, 7200, -7200])
async def test_a_token_is_renewed_before_it_expires_whatever_our_clock_says(app: RigApp, github: GitHub, skew: int):
    class Skewed(Clock):
        def now(self) -> float:
            return github.clock() + skew

    start = github.clock()
    async with aclosing(AppClient(github.host, "acme", App.from_environment(), Scrubber(), Skewed())) as client:
        for minutes in range(0, 181, 15):
            github.clock = lambda minutes=minutes: start + 60 * minutes
            await client.get("/repos/acme/shop")
    assert len(app.tokens) == 4
    assert 401 not in [request.status for request in github.requests if "/repos" in request.path]


async def test_a_revoked_token_is_replaced_for_the_api_and_git_and_an_uninstalled_app_pauses(
    app: RigApp, clients: Clients, repo: Repo, topic_pull: Pull, tmp_path: Path
):
    repository = parse_repository(repo.slug)
    forge = GitHubForge(await clients.of(repository), repository, Scrubber())
    app.tokens[-1].revoked = True
    await forge.set_draft(1, False)
    app.tokens[-1].revoked = True
    for _ in range(2):
        remote = await forge.remote()
        assert repo.tip("main") in await git("ls-remote", remote.url, cwd=tmp_path, env=remote.env)
    assert (topic_pull.is_draft, len(app.tokens)) == (False, 3)
    app.tokens[-1].revoked, app.owners = True, []
    with pytest.raises(OutageError, match="not installed"):
        await forge.pull(1)


async def test_missing_permissions_are_named(app: RigApp, clients: Clients, repo: Repo):
    app.permissions["contents"] = "read"
    del app.permissions["checks"]
    with pytest.raises(InputError, match=r"contents: write, checks: read\."):
        await check_access(await clients.of(parse_repository(repo.slug)), parse_repository(repo.slug))


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("UNDRAFT_APP_ID", "", "Set both"),
        ("UNDRAFT_APP_ID", "12", "belong to the same App"),
        ("UNDRAFT_APP_ID", "my app", "must be the App ID"),
        ("UNDRAFT_APP_KEY_FILE", "absent.pem", "cannot be read"),
        ("UNDRAFT_APP_KEY_FILE", __file__, "not an RSA private key"),
        ("UNDRAFT_APP_KEY_FILE", "-----BEGIN RSA PRIVATE KEY----- made-up", "Save the key in a file"),
    ],
    ids=range(6),
)
async def test_a_bad_setting_names_its_remedy(
    github: GitHub, monkeypatch: pytest.MonkeyPatch, name: str, value: str, remedy: str
):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=remedy) as refusal:
        await connect(github.host, Scrubber(), "acme")
    assert "made-up" not in str(refusal.value)


async def test_a_key_saved_on_windows_works(app: RigApp, github: GitHub, tmp_path: Path):
    path = next(tmp_path.glob("*.pem"))
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    async with aclosing(await connect(github.host, Scrubber())) as client:
        assert await client.token() == app.tokens[0].value
