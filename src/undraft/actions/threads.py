"""People resolve, dismiss and reopen findings after the review that a run remembers."""

from undraft.actions.context import Context
from undraft.rules import events as e
from undraft.rules.review.ledger import build_ledger


async def heed_threads(context: Context) -> bool:
    """Returns whether that changed what blocks."""
    head = context.run.head
    review = head.review if head else None
    # A first round with no blocker has left nothing that could come to block.
    if not review or not (review.blockers or review.round > 1):
        return False
    ledger = build_ledger(await context.forge.conversation(context.pull.number), context.pull.author)
    if len(ledger.rounds) < review.round or ledger.rounds[-1][1].commit != review.commit:
        return False  # The forge does not show our review yet.
    now = ledger.outcome(len(ledger.rounds))
    if {finding.id for finding in now.blockers} == {finding.id for finding in review.blockers}:
        return False
    unseen = ("more blockers were found than it showed",) if ledger.rounds[-1][1].cut_blockers else ()
    amended = {"findings": now.findings, "gaps": review.gaps or (() if now.blockers else unseen)}
    context.journal.append(e.ReviewAmended(outcome=review.model_copy(update=amended)))
    return True
