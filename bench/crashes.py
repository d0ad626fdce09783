"""Kills a red-then-green run before and after every journal append and outward write, on both forges."""

import itertools
import sys
import traceback
from contextlib import redirect_stdout
from io import StringIO

from tests.rig.crashes import crash_and_continue
from tests.rig.worlds import new_world


def sweep(forge, side):
    """Returns how many moments went wrong."""
    wrong = 0
    for moment in itertools.count(1):
        with new_world(forge) as world, redirect_stdout(transcript := StringIO()):
            try:
                if not crash_and_continue(world, side, moment):
                    break
            except AssertionError:
                print(f"{forge}, {side}, {moment}:\n{transcript.getvalue()}{traceback.format_exc()}", file=sys.stderr)
                wrong += 1
                if wrong == 10:
                    break
    what = "writes to GitHub" if side == "github" else "store commits and pushes"
    print(f"{forge} forge, {what}: killed at {moment - 1} moments, {wrong} went wrong", flush=True)
    return wrong


if __name__ == "__main__":
    sys.exit(bool(sweep("github", "github") + sweep("github", "ours") + sweep("local", "ours")))
