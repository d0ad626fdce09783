"""Messages to the user's own channels. A failure here never fails a run."""

import asyncio
from contextlib import suppress

from undraft.actions.context import Context
from undraft.actions.settings import user_settings
from undraft.rules import events as e
from undraft.rules.posts import notification
from undraft.rules.run import Run

_PATIENCE_SECONDS = 20


async def notify_of(context: Context, after: Run) -> None:
    """Say that a run needs a person, is ready or has failed, unless that is what they last heard of it."""
    if after.state in ("needs_you", "ready", "failed", "merged") and not _is_repeat(after):
        await notify(context, *notification(after))


async def notify(context: Context, title: str, body: str) -> None:
    with suppress(Exception):
        if not (urls := user_settings(context.store.home).notify.urls):
            return
        sending = asyncio.to_thread(_send, urls, context.scrubber(title), context.scrubber(body))
        if not await asyncio.wait_for(sending, _PATIENCE_SECONDS):
            context.on_activity("a notification could not be sent")


def _send(urls: tuple[str, ...], title: str, body: str) -> bool:
    import apprise

    # As plain text, Apprise escapes it for the services that take markup.
    return bool(apprise.Apprise(list(urls)).notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT))


def _is_repeat(run: Run) -> bool:
    """Running a ticket again comes back to the same rest with nothing done in between."""
    latest = run.events[-1]
    for event in reversed(run.events[:-1]):
        if isinstance(event, e.CallStarted | e.HeadMoved | e.TicketEdited | e.Stopping):
            return False
        if isinstance(event, e.Parked | e.BecameReady):
            return event.model_copy(update={"at": latest.at}) == latest
    return False
