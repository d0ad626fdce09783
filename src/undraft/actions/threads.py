"""People resolve, dismiss and reopen findings after the review that a run remembers."""

from undraft.actions.context import Context
from undraft.rules import events as e
from undraft.rules.review.ledger import build_ledger


async def heed_threads(context: Context) -> bool:
    """Returns whether that changed what blocks."""
    head = context.run.head
    review = head.review if head else None
    if not review:
        return False
    ledger = build_ledger(await context.forge.conversation(context.pull.number), context.pull.author)
    if len(ledger.rounds) < review.round or ledger.rounds[-1][1].commit != review.commit:
        return False  # The forge does not show our review yet.
    # A thread that was edited beyond recognition is not one that was resolved.
    lost = [finding for finding in review.blockers if finding.id not in ledger.entries]
    now = review.model_copy(update={"findings": (*lost, *ledger.outcome(len(ledger.rounds)).findings)})
    if {finding.id for finding in now.blockers} == {finding.id for finding in review.blockers}:
        return False
    unseen = ("more blockers were found than it showed",) if ledger.rounds[-1][1].cut_blockers else ()
    gaps = review.gaps or (() if now.blockers else unseen)
    context.journal.append(e.ReviewAmended(outcome=now.model_copy(update={"gaps": gaps})))
    return True
