"""The part of the ledger that reviewers are shown."""

import json
from dataclasses import dataclass
from typing import Any

from undraft.rules.review.findings import rank
from undraft.rules.review.ledger import Entry, Ledger
from undraft.rules.text import clip, count

ROUNDS = 3
BUDGET = 60_000
"""Bytes."""
_TEXT_LIMIT = 4000
_REPLIES_LIMIT = 8000


@dataclass(frozen=True)
class Briefing:
    text: str
    """One JSON object a line, so that no reply or file name can pass for another entry."""
    shown: frozenset[str]
    open_blockers: tuple[str, ...]
    summary: str


def brief(ledger: Ledger, budget: int = BUDGET) -> Briefing:
    """Open blockers of any age come first, since one that is not shown cannot be cleared. Then the newest rounds."""
    oldest = len(ledger.rounds) - ROUNDS + 1
    wanted = [entry for entry in ledger.entries.values() if entry.blocks or entry.last_round >= oldest]
    wanted.sort(key=lambda entry: (not entry.blocks, -entry.last_round, rank(entry.finding.severity)))
    lines: dict[str, str] = {}
    shortened = 0
    for entry in wanted:
        fields, is_whole = _describe(entry)
        line = json.dumps(fields, ensure_ascii=False)
        if (size := len(line.encode()) + 1) <= budget:
            budget -= size
            lines[entry.finding.id] = line
            shortened += not is_whole

    answered = sum(bool(ledger.entries[id_].replies) for id_ in lines)
    cuts = {
        f"left out as older than the last {ROUNDS} rounds": len(ledger.entries) - len(wanted),
        "left out for size": len(wanted) - len(lines),
        "shortened": shortened,
    }
    summary = [f"{count(len(lines), 'earlier finding')}, {answered} answered"]
    summary += [f"{amount} {what}" for what, amount in cuts.items() if amount]
    open_blockers = tuple(id_ for id_ in lines if ledger.entries[id_].blocks)
    return Briefing("\n".join(lines.values()), frozenset(lines), open_blockers, "; ".join(summary))


def _describe(entry: Entry) -> tuple[dict[str, Any], bool]:
    replies: list[dict[str, Any]] = []
    room = _REPLIES_LIMIT
    is_whole = len(entry.finding.body) <= _TEXT_LIMIT
    for reply in sorted(entry.replies, key=lambda reply: reply.post.at)[::-1]:
        text = clip(reply.post.body, _TEXT_LIMIT)
        if (room := room - len(text) - 50) < 0:
            break
        is_whole &= text == reply.post.body
        replies.insert(0, {"by": reply.post.author.login, "is_pr_author": reply.role == "author", "text": text})
    finding = entry.finding
    fields = {
        "id": finding.id,
        "round": entry.round,
        "link": finding.url,
        "path": finding.path,
        "line": finding.line,
        "severity": finding.severity,
        "finding": clip(finding.body, _TEXT_LIMIT),
        "resolved": entry.state != "open" or entry.resolver is not None,
        "outdated": bool(entry.thread and entry.thread.is_outdated),
        "reply_count": len(entry.replies),
        "replies": replies,
    }
    sometimes = {
        "older_replies_left_out": len(entry.replies) - len(replies),
        "replies_by_outsiders_left_out": entry.ignored_replies,
        "last_raised_again_as": entry.reraise,
    }
    fields |= {name: value for name, value in sometimes.items() if value}
    return fields, is_whole and len(replies) == len(entry.replies)
