import pytest

from tests.rig.github import ApiError, GitHub, Repo
from tests.rig.signed_in import NewClient
from undraft.forges.github.access import check_access
from undraft.forges.github.address import parse_repository
from undraft.rules.errors import InputError, OutageError

pytestmark = pytest.mark.anyio


async def test_a_writer_passes_and_nothing_is_written(new_client: NewClient, github: GitHub, repo: Repo):
    assert await check_access(new_client(), parse_repository("Acme/Shop")) == "maintainer"
    assert github.writes == []


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda github, repo: setattr(github.token, "revoked", True), "gh auth login"),
        (lambda github, repo: setattr(github.token, "may_push", False), "write access to Contents"),
        (lambda github, repo: repo.collaborator("maintainer", "triage"), "Ask its owner for write access"),
        (lambda github, repo: github.repos.clear(), "cannot find acme/shop"),
        (lambda github, repo: setattr(repo, "slug", "acme/store"), "is now acme/store"),
        (lambda github, repo: setattr(repo, "is_archived", True), "Unarchive"),
        (lambda github, repo: setattr(repo, "has_issues", False), "issues turned off"),
        (lambda github, repo: github.fail(ApiError(403, "Protected by SAML").response()), "Protected by SAML"),
    ],
)
async def test_each_lack_names_its_remedy(new_client: NewClient, github: GitHub, repo: Repo, spoil, remedy: str):
    spoil(github, repo)
    with pytest.raises(InputError, match=remedy):
        await check_access(new_client(), parse_repository("acme/shop"), needs_issues=True)


@pytest.mark.parametrize("fault", ["502", "reset"])
async def test_an_outage_is_not_a_lack_of_access(new_client: NewClient, github: GitHub, repo: Repo, fault: str):
    github.fail(fault, "info/refs")
    with pytest.raises(OutageError):
        await check_access(new_client(), parse_repository(repo.slug))
