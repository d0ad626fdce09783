"""`world` runs a journey on both forges; `hub` only on GitHub, and `local` only on the local forge."""

from contextlib import closing

import pytest

from tests.rig.github import GitHub
from tests.rig.puppet import Puppet
from tests.rig.stories import obeys
from tests.rig.world import GitHubWorld, LocalWorld


@pytest.fixture
def agent():
    with Puppet() as puppet:
        yield puppet


@pytest.fixture
def hub(tmp_path, agent):
    with GitHub() as github, closing(GitHubWorld(tmp_path, agent, github)) as world:
        yield world


@pytest.fixture
def local(tmp_path, agent):
    with closing(LocalWorld(tmp_path, agent)) as world:
        yield world


@pytest.fixture(params=["hub", "local"])
def world(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def obedient(agent):
    agent.story = [obeys]
