"""The fixtures that tests in several folders share."""

pytest_plugins = ["tests.rig.github.fixtures", "tests.rig.signed_in", "tests.rig.model", "tests.agents.caller"]
