"""The agent calls of a review that stands alone. Inside a run, the run makes them and keeps the budget."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from undraft.agents.call import AgentCall, Progress, call_agent
from undraft.rules.calls import CallResult
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import BudgetSettings
from undraft.store.store import Store


@dataclass
class Spending:
    store: Store
    repository: str
    budget: BudgetSettings
    logs: Path
    scrubber: Scrubber
    say: Callable[[str], None]
    costs: dict[str, float | None] = field(default_factory=dict)

    @property
    def cost_usd(self) -> float | None:
        known = [cost for cost in self.costs.values() if cost is not None]
        return sum(known) if known or not self.costs else None

    def caps(self) -> dict[str, float]:
        """The dollars left under each cap."""
        return {
            "budget.ticket_usd": self.budget.ticket_usd - (self.cost_usd or 0),
            "budget.day_usd": self.budget.day_usd - self.store.spend_today(self.store.clock.now()),
        }

    def reached_cap(self) -> str | None:
        return next((name for name, left in self.caps().items() if left <= 0), None)

    async def ask(self, key: str, call: AgentCall) -> CallResult:
        if cap := "budget.ticket_calls" if len(self.costs) >= self.budget.ticket_calls else self.reached_cap():
            return CallResult(outcome="over_budget", reason=f"{cap} is used up")
        name, id_ = key.rpartition("/")[2], uuid.uuid4().hex

        def record(cost_usd: float | None) -> None:
            self.costs[id_] = cost_usd
            self.store.add_spend(self.repository, cost_usd, self.store.clock.now(), id_)

        def should_stop(progress: Progress) -> bool:
            """Calls run side by side, so each one's own allowance does not bound their sum."""
            if progress.cost_usd != self.costs[id_]:
                record(progress.cost_usd)
            return self.reached_cap() is not None

        record(None)
        self.say(f"{name}: started")
        log, left = self.logs / f"{name}.log", min(self.caps().values())
        result = await call_agent(call, log=log, scrubber=self.scrubber, max_usd=left, on_progress=should_stop)
        record(result.cost_usd)
        self.say(f"{name}: answered" if result.answer is not None else f"{name}: {result.reason} (log: {log})")
        return result
