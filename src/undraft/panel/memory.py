"""Reading the ledger from the forge, and what of it goes into prompts."""

import asyncio
from dataclasses import dataclass

from undraft.forges.forge import Forge
from undraft.panel.change import Change, read_patch
from undraft.panel.request import ReviewRequest
from undraft.rules.errors import UndraftError
from undraft.rules.pulls import PullRequest
from undraft.rules.review.briefing import brief
from undraft.rules.review.diff import subtract
from undraft.rules.review.ledger import Ledger, build_ledger
from undraft.rules.review.parts import split
from undraft.rules.review.settle import MAX_REPEATS
from undraft.rules.text import one_line
from undraft.workspace.mirror import Mirror

LEDGER_TIMEOUT = 60
_NEWS_SIZE = 50_000


@dataclass(frozen=True)
class Unknown:
    """The ledger could not be built, which is never the same as an empty one."""

    call: str
    why: str

    def __str__(self) -> str:
        return f"prior-review context unavailable ({self.call}, {self.why})"


@dataclass(frozen=True)
class Memory:
    """The block that a prompt gains from the second round on."""

    header: str
    entries: str
    shown: frozenset[str]
    open_blockers: tuple[str, ...]
    news_note: str
    news: str
    max_repeats: int = MAX_REPEATS


async def read_ledger(forge: Forge, pull: PullRequest, timeout: float = LEDGER_TIMEOUT) -> Ledger | Unknown:
    call = "reading reviews and threads"
    try:
        async with asyncio.timeout(timeout):
            conversation = await forge.conversation(pull.number)
        call = "building the ledger"
        return build_ledger(conversation, pull.author)
    except TimeoutError:
        return Unknown(call, f"no answer in {timeout:g} s")
    except Exception as error:  # Whatever went wrong, a review without memory is better than none.
        return Unknown(call, one_line(str(error)) or type(error).__name__)


async def recall(ledger: Ledger, change: Change, mirror: Mirror, request: ReviewRequest) -> Memory:
    briefing = brief(ledger)
    header = f"Round {len(ledger.rounds) + 1} — ledger: {briefing.summary}"
    note, news = await _news(ledger, change, mirror, request.base_commit, request.since)
    return Memory(header, briefing.text, briefing.shown, briefing.open_blockers, note, news)


async def _news(ledger: Ledger, change: Change, mirror: Mirror, base_commit: str, since: str | None) -> tuple[str, str]:
    reviewed = [round_.commit for _, round_ in ledger.rounds if round_.since == since and not round_.gaps]
    if not reviewed:
        return "", ""
    last = reviewed[-1]
    try:
        # After a forced push, the forge may be the only one that has the commit, or no one.
        await mirror.fetch_commit(last)
        then = await read_patch(mirror, base_commit, last, since)
    except UndraftError:
        return f"Unknown: {last[:7]}, the commit reviewed last, could not be read.", ""
    first, *rest = split(subtract(change.pasted, then), _NEWS_SIZE)
    if not first:
        return f"The diff has no hunk that it lacked at {last[:7]}.", ""
    cut = f" Only the first of {len(rest) + 1} parts is shown." if rest else ""
    return f"These hunks are new since {last[:7]}. They are a guide: the diff above is what you review.{cut}", first
