"""A world outside pytest, for benchmarks."""

import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.rig.github import GitHub
from tests.rig.puppet import Puppet
from tests.rig.world import GitHubWorld, LocalWorld


@contextmanager
def new_world(forge, **github_options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="undraft-bench-")))
        agent = stack.enter_context(Puppet())
        if forge == "local":
            world = LocalWorld(folder, agent)
        else:
            world = GitHubWorld(folder, agent, stack.enter_context(GitHub(checked=False, **github_options)))
        yield stack.enter_context(closing(world))
