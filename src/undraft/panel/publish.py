"""Posting a round. The review goes first and records the rest, so that whoever adopts it can finish the job."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from undraft.forges.forge import Forge
from undraft.panel.change import Change
from undraft.panel.follow_up import follow_up
from undraft.panel.request import ReviewRequest
from undraft.rules.errors import RefusedError
from undraft.rules.pulls import Person, Review
from undraft.rules.review.findings import Finding
from undraft.rules.review.ledger import Entry, Ledger
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.review.posts import fit_record, new_thread, reraise_label, review_body
from undraft.rules.review.rounds import Round, finding_id, review_key
from undraft.rules.review.settle import Raised, Settlement


@dataclass(frozen=True)
class Draft:
    round: Round
    settlement: Settlement
    header: str
    notes: tuple[str, ...]


async def publish(request: ReviewRequest, forge: Forge, ledger: Ledger, change: Change, draft: Draft) -> ReviewOutcome:
    key = review_key(request.key, request.commit)
    settlement = draft.settlement
    new = [_identify(raised, finding_id(key, index)) for index, raised in enumerate(settlement.new)]

    async def post(can_anchor: Callable[[str, int], bool]) -> Ledger:
        lines = {each.id: each.line for each in new if each.line and can_anchor(each.path, each.line)}
        loose = [each.model_copy(update={"body": fit_record(each.body)}) for each in new if each.id not in lines]
        round_ = draft.round.model_copy(
            update={
                "loose": tuple(loose),
                "kept": settlement.kept,
                "reraised": _words_by_id(settlement.reraised),
                "worsened": _words_by_id(settlement.worsened),
                "cleared": tuple(entry.finding.id for entry in settlement.cleared),
            }
        )
        threaded = [finding for finding in new if finding.id in lines]

        def ledger_with(review: Review) -> Ledger:
            after = Ledger(list(ledger.rounds), {id_: copy.copy(entry) for id_, entry in ledger.entries.items()})
            after.add(review, round_, [(finding, None) for finding in threaded])
            return after

        unposted = ledger_with(Review(id="", author=Person(login=""), body=""))
        if not request.post:
            return unposted
        outcome = unposted.outcome(len(unposted.rounds))
        body = review_body(
            outcome, round_, settlement, new_ids=[each.id for each in new], header=draft.header, notes=draft.notes
        )
        threads = [new_thread(finding, lines[finding.id]) for finding in threaded]
        return ledger_with(await forge.post_review(request.pull.number, key, request.commit, body, threads))

    try:
        after = await post(change.can_anchor)
    except RefusedError:
        if not new:
            raise
        # The forge's diff can differ from ours, and one line that it lacks sinks the whole review.
        after = await post(lambda _path, _line: False)
    notes = tuple(filter(None, (draft.header, *draft.notes)))
    return await conclude(request, forge, after, len(after.rounds), notes)


async def conclude(
    request: ReviewRequest, forge: Forge, ledger: Ledger, number: int, notes: tuple[str, ...] = ()
) -> ReviewOutcome:
    """The outcome of a posted round, once its threads are up to date."""
    if request.post:
        notes += await follow_up(forge, request.pull.number, ledger, number, can_wait=request.can_wait)
    return ledger.outcome(number).model_copy(update={"notes": notes})


def _words_by_id(raised: Iterable[tuple[Finding, Entry]]) -> dict[str, str]:
    return {entry.finding.id: fit_record(finding.body) for finding, entry in raised}


def _identify(raised: Raised, id_: str) -> OpenFinding:
    finding = raised.finding
    body = f"{reraise_label(raised.earlier)}\n\n{finding.body}" if raised.earlier else finding.body
    return OpenFinding(id=id_, path=finding.path, line=finding.line, severity=finding.severity, body=body)
