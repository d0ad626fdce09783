"""The fixtures that tests in several folders share."""

import signal

pytest_plugins = ["tests.rig.github.fixtures", "tests.rig.signed_in", "tests.rig.model", "tests.agents.caller"]

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
