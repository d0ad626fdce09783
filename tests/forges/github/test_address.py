import pytest

from undraft.forges.github.address import Repository, git_url, parse_origin, parse_reference, parse_repository
from undraft.rules.errors import InputError

SHOP = Repository(host="github.com", owner="acme", name="shop")


@pytest.fixture(autouse=True)
def public_github(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("GH_HOST", "GITHUB_SERVER_URL", "GITHUB_API_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://github.com/acme/shop.git/",
        "https://name:password@GitHub.com/acme/shop.git",
        "https://www.github.com/acme/shop",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@github.com/acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
    ],
)
def test_every_form_of_origin_names_the_same_repository(url: str):
    assert parse_origin(url) == SHOP


@pytest.mark.parametrize(
    "url",
    [
        "https://gitlab.com/acme/shop.git",
        "https://github.com.example.com/acme/shop",
        "https://github.com@example.com/acme/shop",
        "https://example.com#@github.com/acme/shop",
        "https://github.com:8443/acme/shop",
        "https://github.com/acme/..",
        "https://github.com/acme/...git",
        "https://github.com/acme",
        "/srv/github.com/acme/shop",
        "",
    ],
)
def test_any_other_origin_is_not_github(url: str):
    assert parse_origin(url) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GH_HOST", "git.example.com"),
        ("GITHUB_SERVER_URL", "https://git.example.com"),
        ("GITHUB_API_URL", "https://git.example.com/api/v3"),
    ],
)
def test_the_environment_names_an_enterprise_server(monkeypatch: pytest.MonkeyPatch, name: str, value: str):
    monkeypatch.setenv(name, value)
    repository = parse_origin("ssh://git@git.example.com:2222/acme/shop.git")
    assert repository == parse_repository("acme/shop")
    assert git_url(repository) == "https://git.example.com/acme/shop.git"


def test_capitals_do_not_make_another_repository():
    assert parse_repository("Acme/Shop.JS").key == "github.com/acme/shop.js"


@pytest.mark.parametrize("text", ["shop", "acme/shop/more", "acme/..", "../shop", "acme/sh op", "acme/shop?x=1"])
def test_a_bad_repository_name_says_how_to_write_one(text: str):
    with pytest.raises(InputError, match="OWNER/REPO"):
        parse_repository(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("42", (None, 42)),
        ("#42", (None, 42)),
        ("acme/shop#42", (SHOP, 42)),
        ("https://github.com/acme/shop/issues/42#issuecomment-1", (SHOP, 42)),
        ("https://github.com/acme/shop/pull/42/files", (SHOP, 42)),
        ("0", None),
        ("٤٢", None),
        ("99999999999", None),
        ("tickets/42.md", None),
    ],
)
def test_a_reference_is_a_number_with_or_without_its_repository(text: str, expected: object):
    assert parse_reference(text) == expected


def test_a_link_cannot_choose_where_the_token_goes():
    with pytest.raises(InputError, match="GH_HOST=example"):
        parse_reference("https://example.com/acme/shop/issues/42")
