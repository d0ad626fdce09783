"""The states that a run can be in. They stand apart so that lists of runs need not load the rules."""

from typing import Literal

State = Literal["queued", "working", "waiting", "paused", "needs_you", "ready", "merged", "failed", "cancelled"]
IN_MOTION: tuple[State, ...] = ("queued", "working", "waiting", "paused")
