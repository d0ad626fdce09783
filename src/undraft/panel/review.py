"""One round of review, from the ledger to the posted result. It knows nothing of runs, and keeps no local state."""

import asyncio
import os
from dataclasses import replace

from undraft.agents.call import Ask
from undraft.forges.forge import Forge
from undraft.panel.base import Base
from undraft.panel.cells import Hearing, Panel
from undraft.panel.change import Change, read_change, read_patch
from undraft.panel.checkout import prepare_checkout
from undraft.panel.lenses import load_lenses
from undraft.panel.memory import Memory, Unknown, read_ledger, recall
from undraft.panel.publish import Draft, conclude, publish
from undraft.panel.request import ReviewRequest
from undraft.rules.review.flags import Flag, find_flags, list_flags
from undraft.rules.review.ledger import Ledger
from undraft.rules.review.outcome import ReviewOutcome, blocks
from undraft.rules.review.posts import cut_notes
from undraft.rules.review.rounds import Round, review_key
from undraft.rules.review.settle import Settlement, merge, settle, unexplained
from undraft.rules.text import count, one_line
from undraft.workspace import files
from undraft.workspace.mirror import Mirror
from undraft.workspace.process import end_orphans

__all__ = ["ReviewRequest", "review_pull"]


async def review_pull(
    request: ReviewRequest, forge: Forge, mirror: Mirror, ask: Ask, ledger: Ledger | Unknown | None = None
) -> ReviewOutcome:
    """The request's commits must be in the mirror. Pass `ledger` if you have only just read it."""
    await _clear_folder(request)
    ledger = ledger or await read_ledger(forge, request.pull)
    try:
        adopted = await _adopt(request, forge, ledger)
        return adopted or await _new_round(_widen(request, ledger), forge, mirror, ask, ledger)
    finally:
        await _clear_folder(request)


async def _clear_folder(request: ReviewRequest) -> None:
    if request.folder.exists():
        await end_orphans(request.folder / "calls")
        await asyncio.to_thread(files.remove, request.folder)


async def _adopt(request: ReviewRequest, forge: Forge, ledger: Ledger | Unknown) -> ReviewOutcome | None:
    if isinstance(ledger, Ledger):
        for number, (review, _) in enumerate(ledger.rounds, 1):
            if review.key == review_key(request.key, request.commit):
                return await conclude(request, forge, ledger, number)
    return None


def _widen(request: ReviewRequest, ledger: Ledger | Unknown) -> ReviewRequest:
    """A story's review cannot clear a blocker from outside the story, so it takes in the whole pull request."""
    if isinstance(ledger, Ledger) and not all(entry.is_within(request.since) for entry in ledger.blockers):
        return replace(request, since=None)
    return request


async def _new_round(
    request: ReviewRequest, forge: Forge, mirror: Mirror, ask: Ask, known: Ledger | Unknown
) -> ReviewOutcome:
    base = await Base.list(mirror, request.base_commit)
    lenses = await load_lenses(request.settings, base)
    change = await read_change(base, request.commit, request.since)
    after_red = await _flags_after_red(request, mirror)
    flags = list_flags([*after_red, *find_flags(change.files)])
    uses_ledger = request.settings.review.ledger
    memory: Memory | None = None
    if uses_ledger and isinstance(known, Ledger) and known.rounds:
        memory = await recall(known, change, mirror, request)

    tree = request.folder / "tree"
    if refusal := change.refusal or _unaffordable(request, change):
        hearing = Hearing(gaps=(refusal,))
    else:
        await prepare_checkout(base, request.commit, tree)
        hearing = await Panel(request, ask, tree, lenses, change, flags, memory).hear()

    header = memory.header if memory else ""
    if was_blind := isinstance(known, Unknown):
        header = str(known)
        # The reviewers went without it, but it may be back in time to spare twins and to tell what still blocks.
        known = await read_ledger(forge, request.pull)
        if adopted := await _adopt(request, forge, known):
            return adopted
    ledger = known if isinstance(known, Ledger) else Ledger()
    asked = (memory.shown if memory else frozenset()) if uses_ledger else None
    answer = merge([unexplained(after_red, ledger), hearing.answer])
    gone = {entry.finding.path for entry in ledger.entries.values() if not os.path.lexists(tree / entry.finding.path)}
    settlement = settle(answer, ledger, asked=asked, since=request.since, is_complete=not hearing.gaps, gone=gone)
    round_ = Round(
        commit=request.commit,
        base=request.pull.base,
        since=request.since,
        request=ledger.request,
        gaps=hearing.gaps or _unasked(ledger, settlement),
        flags=flags,
        cut_blockers=sum(blocks(finding.severity) for finding in settlement.cut),
        was_blind=was_blind,
    )
    notes = () if refusal else (*hearing.notes, *cut_notes(settlement), *_disclosures(change))
    outcome = await publish(request, forge, ledger, change, Draft(round_, settlement, header, notes))
    if isinstance(known, Unknown) and outcome.passes:
        # Not recorded: once the threads can be read again, they tell whether anything blocks, at no cost.
        return outcome.model_copy(update={"gaps": (f"earlier findings may still block: {known}",)})
    return outcome


async def _flags_after_red(request: ReviewRequest, mirror: Mirror) -> list[Flag]:
    if request.red_commit in (None, request.commit):
        return []
    return find_flags(await read_patch(mirror, request.base_commit, request.commit, request.red_commit))


def _unaffordable(request: ReviewRequest, change: Change) -> str | None:
    """Half a review cannot pass, so none of it is paid for."""
    calls = len(request.settings.review.panel) * len(change.parts)
    if request.max_calls is None or calls <= request.max_calls:
        return None
    return (
        f"the review takes {calls} agent calls, but budget.ticket_calls allows {request.max_calls}. "
        "Raise it, or shorten review.panel"
    )


def _unasked(ledger: Ledger, settlement: Settlement) -> tuple[str, ...]:
    """If all that blocks is what no reviewer was asked about, another review is needed rather than another fix."""
    decided = {*settlement.kept, *(entry.finding.id for entry in settlement.cleared)}
    unasked = [entry for entry in ledger.blockers if entry.finding.id not in decided]
    raised = [*settlement.kept.values(), *(raised.finding.severity for raised in settlement.new)]
    if not unasked or any(map(blocks, raised)):
        return ()
    return (f"the reviewers could not be asked about {count(len(unasked), 'earlier blocking finding')}",)


def _disclosures(change: Change) -> list[str]:
    notes = []
    if change.left_out:
        names = ", ".join(f"{path} ({why})" for path, why in change.left_out.items())
        notes.append(f"{count(len(change.left_out), 'file')} named to reviewers but not pasted: {one_line(names, 500)}")
    if len(change.parts) > 1:
        notes.append(f"The diff was reviewed in {len(change.parts)} parts.")
    return notes
