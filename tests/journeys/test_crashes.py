"""A seeded sample of the sweep in bench/crashes.py."""

import random

import pytest

from tests.rig.crashes import crash_and_continue

DICE = random.Random(4)


@pytest.mark.parametrize("moment", sorted(DICE.sample(range(1, 45), 4)))
def test_a_kill_around_a_journal_append_loses_and_repeats_nothing(world, moment):
    assert crash_and_continue(world, "ours", moment)


@pytest.mark.parametrize("moment", sorted(DICE.sample(range(1, 13), 4)))
def test_a_kill_around_a_write_to_github_loses_and_repeats_nothing(hub, moment):
    assert crash_and_continue(hub, "github", moment)
