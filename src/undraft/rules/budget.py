"""What is left to spend, for a run and for a review that stands alone."""

from dataclasses import dataclass
from typing import Literal

from undraft.rules.settings import BudgetSettings
from undraft.rules.units import Cost

Cap = Literal["ticket_calls", "ticket_usd", "day_usd"]


@dataclass(frozen=True)
class Allowance:
    budget: BudgetSettings
    cost: Cost
    """Of this ticket, story or review."""
    today_usd: float
    grants: int = 1
    """How many times the ticket's budget may be spent."""

    def limit(self, cap: Cap) -> float:
        return float(getattr(self.budget, cap)) * (1 if cap == "day_usd" else self.grants)

    @property
    def nearest(self) -> Cap:
        """The dollar cap that a call would meet first."""
        return min(self._left, key=self._left.__getitem__)

    @property
    def usd(self) -> float:
        return self._left[self.nearest]

    @property
    def reached(self) -> Cap | None:
        """The cap that forbids another call."""
        if self.cost.calls >= self.limit("ticket_calls"):
            return "ticket_calls"
        return self.nearest if self.usd <= 0 else None

    @property
    def _left(self) -> dict[Cap, float]:
        spent: dict[Cap, float] = {"day_usd": self.today_usd, "ticket_usd": self.cost.known_usd}
        return {cap: self.limit(cap) - usd for cap, usd in spent.items()}
