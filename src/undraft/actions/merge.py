"""Merging a head that a person approved, or that has earned it."""

from undraft.actions.catch_up import catch_up
from undraft.actions.context import Context
from undraft.actions.status import announce
from undraft.actions.threads import heed_threads
from undraft.rules import events as e
from undraft.rules.errors import RefusedError


async def merge(context: Context) -> None:
    head = context.head
    if not head.approved_by and await heed_threads(context):
        return
    if not head.is_merge_asked:
        context.journal.append(e.MergeAsked(commit=head.commit))
    try:
        await context.forge.merge(context.pull.number, head.commit)
    except RefusedError as refusal:
        # The cause may be a push, a conflict or someone else's merge, each of which has its own way on.
        tip, _ = await context.fetch_tips()
        if tip and tip != head.commit:
            context.journal.append(e.HeadMoved(commit=tip, is_draft=False))
        elif not await catch_up(context):
            await announce(context, e.Parked(gate="merge", reason=f"the forge refused to merge: {refusal}"))
        return
    context.journal.append(e.Stopping(ending="merged", reason=f"{head.commit[:7]} was merged", may_push=False))
