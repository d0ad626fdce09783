"""What `decide` can ask for. `undraft.actions` performs them."""

from dataclasses import dataclass
from typing import Literal

from undraft.rules.ci.verdict import FailedCheck
from undraft.rules.events import Event, Gate


@dataclass(frozen=True)
class Action:
    pass


@dataclass(frozen=True)
class Note(Action):
    """Only write to the journal."""

    event: Event


@dataclass(frozen=True)
class Sleep(Action):
    until: float


class AwaitSlot(Action):
    """As many agents as may work at once are working."""


class Rest(Action):
    """Nothing more happens unless a person starts the run again."""


class Watch(Action):
    """Look for news on the forge; otherwise rest."""


class Triage(Action):
    """Work out what people's comments ask for."""


class Obey(Action):
    """Carry out a person's command."""


class Plan(Action):
    pass


class Critique(Action):
    pass


class Implement(Action):
    pass


class TakeIn(Action):
    """Bring a person's edits to a spec onto the branch."""


class Pick(Action):
    """Read the stories afresh, and find the next."""


class Dispatch(Action):
    """Hand a story to the agent, to plan or to implement."""


class Rearm(Action):
    """Make a blocked story fit to dispatch."""


class Check(Action):
    """Run `ci.commands` here, beside the forge's CI."""


class Deliver(Action):
    pass


class ReadCi(Action):
    pass


@dataclass(frozen=True)
class Rerun(Action):
    checks: tuple[FailedCheck, ...]
    why: Literal["lost its runner", "called flaky"]


class Review(Action):
    pass


class TryOutsideDraft(Action):
    """Leave draft provisionally, to start the checks that wait for that."""


class ReturnToDraft(Action):
    pass


class DeclareReady(Action):
    pass


class Merge(Action):
    pass


@dataclass(frozen=True)
class Park(Action):
    gate: Gate
    reason: str


class Stop(Action):
    """Take the failure path."""
