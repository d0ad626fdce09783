"""What one agent call comes to."""

from typing import Any, Literal

from undraft.rules.record import Record

Role = Literal["plan", "critique", "implement", "review", "judge", "triage", "story"]


class Session(Record):
    """A conversation that a later call can continue."""

    agent: str
    id: str
    cost_usd: float = 0
    """Its cost so far, because a CLI reports the running total when it resumes."""


class CallResult(Record):
    outcome: Literal["answered", "invalid", "crashed", "timed_out", "unavailable", "over_budget"]
    answer: dict[str, Any] | None = None
    """Valid against the call's schema, and scrubbed. Present exactly when the outcome is `answered`."""
    reason: str = ""
    cost_usd: float | None = None
    """This call alone. None when the agent does not say."""
    session: Session | None = None
    available_at: float | None = None
    """When a usage limit resets, if the agent said."""


class Payer(Record):
    """Whose account an agent's calls are charged to."""

    description: str
    billed: bool | None
    """False on a subscription, where a cost is only an estimate. None when we cannot tell."""
    logged_in: bool
