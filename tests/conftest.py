"""The fixtures that tests in several folders share."""

import signal

import pytest

pytest_plugins = ["tests.rig.github.fixtures", "tests.rig.signed_in", "tests.rig.model", "tests.agents.caller"]

# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Journeys often wait for another process, and a spare worker fills those gaps."""
    return (yield) + 1
