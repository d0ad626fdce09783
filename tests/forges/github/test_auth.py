from contextlib import aclosing
from pathlib import Path

import pytest

from tests.rig.github import GitHub, Repo
from tests.rig.programs import program
from undraft.forges.github.address import parse_repository
from undraft.forges.github.auth import connect
from undraft.forges.github.forge import GitHubForge
from undraft.rules.errors import InputError, OutageError
from undraft.rules.secrets import Scrubber
from undraft.workspace.git import git

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def logged_out(github: GitHub, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.delenv("GH_TOKEN")
    monkeypatch.setenv("PATH", str(program("gh").parent), prepend=":")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("GH_TELEMETRY", "false")
    monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
    # Keeps gh away from the keyring of whoever runs the tests.
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")


def log_gh_in(folder: Path, host: str, token: str) -> None:
    (folder / "config.yml").write_text('version: "1"\n')
    (folder / "hosts.yml").write_text(f'"{host}":\n  user: maintainer\n  oauth_token: {token}\n')


async def test_the_first_source_with_a_token_wins_and_the_token_is_scrubbed(
    github: GitHub, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
):
    log_gh_in(tmp_path, github.host, "made-up-token-of-gh")
    for name, token in [
        (None, "made-up-token-of-gh"),
        ("GITHUB_TOKEN", "made-up-second"),
        ("GH_TOKEN", "made-up-first"),
        ("GITHUB_ENTERPRISE_TOKEN", "made-up-servers-second"),
        ("GH_ENTERPRISE_TOKEN", "made-up-servers-first"),
    ]:
        if name:
            monkeypatch.setenv(name, f"{token}\n")
        async with aclosing(await connect(github.host, scrubber := Scrubber())) as client:
            assert await client.token() == token
        assert token not in scrubber(f"It is {token}.")
    assert github.requests == []


@pytest.mark.parametrize("host", ["github.com", "acme.ghe.com"])
async def test_a_servers_token_is_not_taken_for_githubs_own_hosts(monkeypatch: pytest.MonkeyPatch, host: str):
    monkeypatch.setenv("GH_TOKEN", "made-up-public")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "made-up-servers")
    # No request is sent, and the API's address is still the test GitHub's.
    async with aclosing(await connect(host, Scrubber())) as client:
        assert await client.token() == "made-up-public"


@pytest.mark.parametrize("has_gh", [True, False])
async def test_with_no_token_it_says_how_to_get_one(github: GitHub, monkeypatch: pytest.MonkeyPatch, has_gh: bool):
    if not has_gh:
        monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="gh auth login"):
        await connect(github.host, Scrubber())


async def test_a_malformed_token_is_refused_without_being_shown(github: GitHub, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("GH_TOKEN", "Bearer made-up")
    with pytest.raises(InputError, match="GH_TOKEN") as refusal:
        await connect(github.host, Scrubber())
    assert "made-up" not in str(refusal.value)


async def test_a_token_that_is_rejected_mid_run_is_fetched_afresh_and_the_write_is_made_once(
    github: GitHub, repo: Repo, tmp_path: Path
):
    issue, fresh = repo.open_issue("Bug"), github.create_token(github.me)
    log_gh_in(tmp_path, github.host, github.token.value)
    async with aclosing(await connect(github.host, Scrubber())) as client:
        log_gh_in(tmp_path, github.host, fresh.value)
        github.token.revoked = True
        await client.write("POST", "/repos/acme/shop/issues/1/comments", {"body": "Ready"})
    assert ([comment.body for comment in issue.comments], github.writes[-1].token) == (["Ready"], fresh)


async def test_a_new_login_reaches_git_and_a_lapsed_one_pauses(github: GitHub, repo: Repo, tmp_path: Path):
    log_gh_in(tmp_path, github.host, github.token.value)
    async with aclosing(await connect(github.host, Scrubber())) as client:
        forge = GitHubForge(client, parse_repository(repo.slug), Scrubber())
        github.token.revoked = True
        log_gh_in(tmp_path, github.host, github.create_token(github.me).value)
        remote = await forge.remote()
        assert repo.tip("main") in await git("ls-remote", remote.url, cwd=tmp_path, env=remote.env)
        (tmp_path / "hosts.yml").unlink()
        with pytest.raises(OutageError, match="gh auth login"):
            await forge.remote()
