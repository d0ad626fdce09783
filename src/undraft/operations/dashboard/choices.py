"""What a person can say to a run as it stands, worded by what it will do, and saying it from a page."""

import math
from dataclasses import dataclass
from typing import Literal

from undraft.engine.connections import Connections
from undraft.operations import answer
from undraft.rules.commands import carry_out
from undraft.rules.errors import InputError
from undraft.rules.events import Gate
from undraft.rules.remarks import Remark
from undraft.rules.run import Run
from undraft.store.journal import Journal

Word = Literal["approve", "reply", "resume", "resolve", "cancel"]


@dataclass(frozen=True)
class Choice:
    word: Word
    label: str
    warning: str = ""
    """What the person confirms first."""


_CHANGES = Choice("reply", "Ask for changes")
_GUIDANCE = Choice("reply", "Give instructions")
_CANCEL = Choice("cancel", "Cancel run", "This stops the run for good. Its work is kept.")
_AT_GATE: dict[Gate, list[Choice]] = {
    "plan": [Choice("approve", "Approve plan"), _CHANGES],
    "question": [Choice("reply", "Answer")],
    "ticket": [Choice("approve", "Accept the edit"), Choice("resume", "Keep the old text")],
    "checkpoint": [Choice("approve", "Approve and continue"), _CHANGES],
    "blocked": [Choice("resolve", "Resolve"), Choice("resume", "Read the stories again")],
    "ci": [Choice("resume", "Read CI again"), _GUIDANCE],
    "review": [Choice("resume", "Review again"), _GUIDANCE],
    "revisions": [Choice("resume", "Allow more revisions"), _GUIDANCE],
    "budget": [Choice("resume", "Allow one more budget")],
    "merge": [Choice("resume", "Try the merge again"), _CHANGES],
    "withheld": [_GUIDANCE],
}
_ABOUT_THE_HEAD = ("ci", "review", "revisions", "budget", "withheld")


def choices_for(run: Run) -> list[Choice]:
    """The likeliest first."""
    if run.is_ending:
        return []
    if run.state == "failed":
        return [Choice("resume", "Try again"), _GUIDANCE, _CANCEL]
    if run.state == "ready":
        return [*(_approval(run) if run.settings.build.merge != "never" else []), _CHANGES, _CANCEL]
    if run.state == "needs_you" and run.parked:
        gate = run.parked.gate
        return [*_AT_GATE[gate], *(_approval(run) if gate in _ABOUT_THE_HEAD else []), _CANCEL]
    return [_GUIDANCE, _CANCEL]


async def say(journal: Journal, connections: Connections, word: Word, *, seen: int, text: str) -> None:
    """`seen` is the journal's length on the page. A word that passes a gate holds only for the gate shown there."""
    match word:
        case "approve":
            answer.approve(journal, seen=seen)
        case "reply":
            answer.reply(journal, text)
        case "resume":
            await answer.resume(journal, connections, seen=seen)
        case "resolve":
            answer.resolve(journal, text, seen=seen)
        case "cancel":
            answer.cancel(journal)


def _approval(run: Run) -> list[Choice]:
    if not run.head:
        return []
    try:
        carry_out(run, Remark(id="", kind="approve", by="", commit=run.head.commit, means_head=True, at=math.inf))
    except InputError:
        return []
    commit = run.head.commit[:7]
    outcome = "takes it out of draft" if run.settings.build.merge == "never" else f"merges it into {run.base}"
    if run.unit.story and run.has_stories_left:
        outcome = f"finishes story {run.unit.story.id}"
    if run.head.has_earned_ready:
        return [Choice("approve", f"Approve {commit}", f"Your approval of {commit} {outcome}.")]
    warning = f"{commit} has not passed both CI and the review. Your approval {outcome} all the same."
    return [Choice("approve", "Approve anyway", warning)]
