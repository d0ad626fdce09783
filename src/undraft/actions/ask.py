"""The one way in which a run calls an agent: journaled, within its budget, and never twice for one key."""

from contextlib import suppress

from undraft.actions.context import Context
from undraft.actions.settings import user_settings
from undraft.agents.call import AgentCall, Progress, call_agent
from undraft.rules import events as e
from undraft.rules.budget import Allowance, Cap
from undraft.rules.calls import CallResult
from undraft.rules.decide import DAY_BUDGET
from undraft.rules.errors import InputError, OutageError, UndraftError
from undraft.rules.units import Cost
from undraft.store.store import midnight


class CapReachedError(UndraftError):
    pass


async def ask(context: Context, key: str, call: AgentCall) -> CallResult:
    run = context.run
    if key in run.results:
        return run.results[key]
    if cap := (allowance := _allowance(context)).reached:
        raise _reached(context, cap)

    number, agent = len(run.calls) + 1, call.agent or str(run.settings.agent.name)
    log = context.logs / f"{number:03}-{call.role}.log"
    context.journal.append(e.CallStarted(number=number, key=key, role=call.role, agent=agent, log=str(log)))

    def on_progress(progress: Progress) -> bool:
        context.on_activity(progress.activity)
        if progress.cost_usd is None or progress.cost_usd == context.run.calls[number].cost_usd:
            return False
        _note_cost(context, number, progress.cost_usd)
        return _allowance(context).usd < 0

    result = await call_agent(call, log=log, scrubber=context.scrubber, max_usd=allowance.usd, on_progress=on_progress)
    if result.outcome != "unavailable" or result.cost_usd:
        _note_cost(context, number, result.cost_usd)
    context.journal.append(e.CallFinished(number=number, result=result))
    if result.outcome == "unavailable":
        raise OutageError(result.reason, cause=agent, until=result.available_at)
    if result.outcome == "over_budget":
        raise _reached(context, _allowance(context).nearest)
    return result


def close_interrupted_calls(context: Context) -> None:
    """Calls that a crash or a stop cut short still cost what they had used."""
    for number, call in list(context.run.calls.items()):
        if call.ended_at is None:
            cost_usd = context.store.spend_on(context.run.spend_key(number))
            context.journal.append(e.CallInterrupted(number=number, cost_usd=cost_usd))


def _note_cost(context: Context, number: int, usd: float | None) -> None:
    context.run.calls[number].cost_usd = usd
    context.store.add_spend(context.run.place.repository, usd, context.now(), context.run.spend_key(number))


def _allowance(context: Context) -> Allowance:
    run, today_usd = context.run, context.store.spend_today(context.now())
    budget = run.settings.budget
    # All runs share the day's cap, so it is read afresh. A file that is being edited must not fail a run.
    with suppress(InputError):
        budget = budget.model_copy(update={"day_usd": user_settings(context.store.home).budget.day_usd})
    return Allowance(budget, Cost.of(run.unit.calls), today_usd, run.unit.allowances)


def _reached(context: Context, cap: Cap) -> UndraftError:
    """The ticket's caps ask a person; the day's cap only waits for tomorrow."""
    limit = _allowance(context).limit(cap)
    if cap == "day_usd":
        message = f"the day's cap of ${limit:.2f} is reached"
        return OutageError(message, cause=DAY_BUDGET, until=midnight(context.now(), days_ahead=1))
    amount = f"${limit:.2f}" if cap == "ticket_usd" else f"{limit:g} agent calls"
    return CapReachedError(f"the cap of {amount} is reached")
