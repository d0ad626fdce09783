from collections.abc import Iterator

import pytest

from tests.rig.github import GitHub, Repo


@pytest.fixture
def github(monkeypatch: pytest.MonkeyPatch) -> Iterator[GitHub]:
    """A running test GitHub, with this process's environment pointing at it."""
    with GitHub() as github:
        for name, value in github.env().items():
            monkeypatch.setenv(name, value)
        for name in ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield github


@pytest.fixture
def repo(github: GitHub) -> Repo:
    return github.create_repo("acme/shop", {"app.py": "".join(f"line {number}\n" for number in range(1, 31))})
