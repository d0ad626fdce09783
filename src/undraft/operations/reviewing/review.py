"""Reviewing anyone's pull request, outside a run. All that it remembers is read from the pull request."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from undraft.engine.connections import Connections
from undraft.operations.preflight import Preflight, preflight
from undraft.operations.reviewing.target import Target, find_target, newest_head
from undraft.panel.follow_up import follow_up
from undraft.panel.memory import Unknown, read_ledger
from undraft.panel.review import ReviewRequest, review_pull
from undraft.panel.spending import Spending
from undraft.rules.errors import OutageError, RefusedError
from undraft.rules.layers import Layer, merge
from undraft.rules.review.ledger import Ledger
from undraft.rules.review.outcome import ReviewOutcome
from undraft.rules.review.rounds import digest
from undraft.rules.text import count
from undraft.rules.units import Cost
from undraft.workspace.git import locked
from undraft.workspace.held import held_secrets

Say = Callable[[str], None]
Status = Literal["reviewed", "already_reviewed", "capped", "failed", "not_posted"]

# A review runs no CI and merges nothing, so what a run needs of these settings is not asked of it.
_ONLY_REVIEWING: Layer = {"ci": {"commands": []}, "build": {"merge": "never"}}
_FREE = Cost(0, 0, 0)


@dataclass(frozen=True)
class ReviewOrder:
    pull: str
    folder: Path
    dry_run: bool = False
    again: bool = False
    """One more round, even on a reviewed head or past the cap on rounds."""
    local: bool = False
    base: str | None = None
    flags: Layer = field(default_factory=dict)


@dataclass(frozen=True)
class ReviewReport:
    status: Status
    pull_url: str
    outcome: ReviewOutcome
    cost: Cost = _FREE


async def review_alone(order: ReviewOrder, connections: Connections, say: Say) -> ReviewReport:
    target = await find_target(connections, order.pull, order.folder, local=order.local, base=order.base)
    name = f"review-{digest(target.place.repository, target.pull.url)}"
    logs = connections.store.home.logs(name)
    logs.mkdir(parents=True, exist_ok=True)
    # Of two reviews that start together, the second finds the head reviewed and pays nothing.
    async with locked(logs / "lock"):
        report = await _Review(order, target, connections, say, name).make()
    return await _unless_outdated(report, target, connections) if report.outcome.passes else report


async def _unless_outdated(report: ReviewReport, target: Target, connections: Connections) -> ReviewReport:
    """A pass must not be taken for one of a commit that was pushed meanwhile."""
    try:
        head = await newest_head(connections, target)
        gaps = () if head == report.outcome.commit else (f"the head has moved on to {head[:7]}, which is not reviewed",)
    except (OutageError, RefusedError) as error:
        gaps = (f"the head could not be read again: {error}",)
    return replace(report, outcome=report.outcome.model_copy(update={"gaps": gaps}))


@dataclass
class _Review:
    order: ReviewOrder
    target: Target
    connections: Connections
    say: Say
    name: str

    async def make(self) -> ReviewReport:
        order, target, connections, pull = self.order, self.target, self.connections, self.target.pull
        known = await read_ledger(target.forge, pull) if target.is_opened else Ledger()
        ledger = known if isinstance(known, Ledger) else Ledger()
        if ledger.has_reviewed(pull.head, pull.base) and not order.again:
            return await self._already_reviewed(ledger)

        checked = await preflight(connections, target.place, pull.base, merge(order.flags, _ONLY_REVIEWING))
        settings, key = checked.settings, uuid.uuid4().hex[:12]
        if ledger.rounds_since_request >= settings.review.max_rounds and not order.again:
            ask = "Pass --again" if target.place.forge == "local" else "A writer can comment `/undraft review`"
            return self._capped(ledger, f"the cap of {count(settings.review.max_rounds, 'round')} is reached. {ask}")
        connections.scrubber.update(held_secrets(settings.agent))
        store, logs = connections.store, connections.store.home.logs(self.name) / key
        spending = Spending(store, target.place.repository, settings.budget, logs, connections.scrubber, self.say)
        if cap := spending.allowance.reached:
            return self._capped(ledger, f"budget.{cap} is used up. Raise it in your config.toml, or wait for tomorrow")
        self._name_payers(checked)
        return await self._hold_round(await self._request(checked, key), known, spending)

    async def _already_reviewed(self, ledger: Ledger) -> ReviewReport:
        pull, number = self.target.pull, len(ledger.rounds)
        # The process that posted the round may have died before it got to the threads.
        notes = (
            ()
            if self.order.dry_run
            else await follow_up(self.target.forge, pull.number, ledger, number, can_wait=False)
        )
        return ReviewReport("already_reviewed", pull.url, ledger.outcome(number).model_copy(update={"notes": notes}))

    def _capped(self, ledger: Ledger, reason: str) -> ReviewReport:
        pull, blockers = self.target.pull, tuple(entry.standing for entry in ledger.blockers)
        outcome = ReviewOutcome(commit=pull.head, round=len(ledger.rounds), findings=blockers, gaps=(reason,))
        return ReviewReport("capped", pull.url, outcome)

    def _name_payers(self, checked: Preflight) -> None:
        checked.require_logins()
        self.say("\n".join(checked.billing))

    async def _request(self, checked: Preflight, key: str) -> ReviewRequest:
        target, pull, home = self.target, self.target.pull, self.connections.store.home
        mirror = self.connections.mirror(target.place, target.forge)
        # A fork's branch is not in the repository, but its pull request's head is.
        tip = await mirror.fetch_pull(pull.number) if target.place.forge == "github" else None
        if tip != pull.head and not await mirror.fetch_commit(pull.head):
            raise RefusedError(f"{pull.url} no longer has the commit {pull.head[:7]}. Run this again for its new head.")
        if not target.is_opened and not self.order.dry_run:
            pull = await target.forge.open_pull(branch=pull.branch, base=pull.base, title=pull.title, body=pull.body)
        return ReviewRequest(
            pull=pull,
            commit=target.pull.head,
            base_commit=checked.base_tip,
            since=None,
            ticket=self.connections.scrubber(await target.ticket()),
            criteria=(),
            settings=checked.settings,
            folder=home.side_folder(self.name),
            hidden=home.private,
            key=key,
            post=not self.order.dry_run,
            max_calls=checked.settings.budget.ticket_calls,
            can_wait=False,
        )

    async def _hold_round(self, request: ReviewRequest, known: Ledger | Unknown, spending: Spending) -> ReviewReport:
        forge = self.target.forge
        mirror = self.connections.mirror(self.target.place, forge)
        try:
            outcome = await review_pull(request, forge, mirror, spending.ask, known)
        except (OutageError, RefusedError) as error:
            if not spending.results:
                raise
            # The findings are paid for, so they are still shown. The same calls are replayed, at no cost.
            outcome = await review_pull(replace(request, post=False), forge, mirror, spending.ask, known)
            outcome = outcome.model_copy(update={"gaps": (*outcome.gaps, f"posting it failed: {error}")})
            return ReviewReport("not_posted", request.pull.url, outcome, spending.cost)
        was_heard = any(result.answer is not None for result in spending.results.values())
        return ReviewReport("reviewed" if was_heard else "failed", request.pull.url, outcome, spending.cost)
