"""The agent calls of a review that stands alone. Inside a run, the run makes them and keeps the budget."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from undraft.agents.call import AgentCall, Progress, call_agent
from undraft.rules.budget import Allowance
from undraft.rules.calls import CallResult
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import BudgetSettings
from undraft.rules.units import Cost
from undraft.store.store import Store


@dataclass
class Spending:
    store: Store
    repository: str
    budget: BudgetSettings
    logs: Path
    scrubber: Scrubber
    say: Callable[[str], None]
    results: dict[str, CallResult] = field(default_factory=dict)
    _costs: dict[str, float | None] = field(default_factory=dict)

    @property
    def cost(self) -> Cost:
        costs = list(self._costs.values())
        return Cost(sum(cost or 0 for cost in costs), len(costs), costs.count(None))

    @property
    def allowance(self) -> Allowance:
        return Allowance(self.budget, self.cost, self.store.spend_today(self.store.clock.now()))

    async def ask(self, key: str, call: AgentCall) -> CallResult:
        if key not in self.results:
            self.results[key] = await self._call(key, call)
        return self.results[key]

    async def _call(self, key: str, call: AgentCall) -> CallResult:
        if cap := self.allowance.reached:
            return CallResult(outcome="over_budget", reason=f"budget.{cap} is used up")

        def record(cost_usd: float | None) -> None:
            self._costs[key] = cost_usd
            self.store.add_spend(self.repository, cost_usd, self.store.clock.now(), key)

        def should_stop(progress: Progress) -> bool:
            """Calls run side by side, so each one's own allowance does not bound their sum."""
            if progress.cost_usd not in (None, self._costs[key]):
                record(progress.cost_usd)
            return self.allowance.usd <= 0

        self._costs[key] = None
        name = key.rpartition("/")[2]
        self.say(f"{name}: started")
        self.logs.mkdir(parents=True, exist_ok=True)
        log, left = self.logs / f"{name}.log", self.allowance.usd
        result = await call_agent(call, log=log, scrubber=self.scrubber, max_usd=left, on_progress=should_stop)
        if result.outcome == "unavailable" and not result.cost_usd:
            del self._costs[key]  # As in a run, a call that an outage turned away did no work.
        else:
            record(result.cost_usd)
        self.say(f"{name}: answered" if result.answer is not None else f"{name}: {result.reason} (log: {log})")
        return result
