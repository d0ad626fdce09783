"""The words of our review, its threads and our replies."""

import json
from collections.abc import Sequence

from undraft.rules.answers import FindingAnswer
from undraft.rules.pulls import NewThread
from undraft.rules.review.ledger import Entry
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.review.rounds import Closing, Round, escape, thread_key, write_record
from undraft.rules.review.settle import MAX_NEW, MAX_REPEATS, Settlement
from undraft.rules.text import clip, count, defuse, one_line

# GitHub refuses a body of more than 65,536 characters.
_BODY_LIMIT = 62_000
_POST_LIMIT = 8000
_RECORDED_LIMIT = 2500
_LIST_LIMIT = 40


def place(finding: OpenFinding) -> str:
    return one_line(finding.path) + (f":{finding.line}" if finding.line else "")


def headline(outcome: ReviewOutcome) -> str:
    return {
        "incomplete": "incomplete",
        "request_changes": count(len(outcome.blockers), "blocking finding"),
        "comment": f"{count(len(outcome.findings), 'finding')}, none blocking",
        "approve": "no findings",
    }[outcome.decision]


def reraise_label(entry: Entry) -> str:
    return f"↩︎ re-raise of {entry.finding.url or entry.finding.id} (round {entry.round})"


def fit_record(text: str) -> str:
    """Short enough that a round's findings all fit in its record, however much escaping they need."""
    limit = _RECORDED_LIMIT
    while len(escape(json.dumps(text[:limit], ensure_ascii=False))) > _RECORDED_LIMIT:
        limit = limit * 9 // 10
    return clip(text, limit)


def new_thread(finding: OpenFinding, line: int) -> NewThread:
    body = f"**{finding.severity}** · {finding.id}\n\n{defuse(clip(finding.body, _POST_LIMIT))}"
    return NewThread(key=thread_key(finding), path=finding.path, line=line, body=body)


def reraise_reply(entry: Entry) -> str:
    return f"{reraise_label(entry)}\n\n{defuse(entry.reraise)}"


def cleared_reply(commit: str, closing: Closing) -> str:
    remark = "This token may not resolve threads." if closing == "refused" else "Reopen this thread if it still holds."
    return f"Cleared by the review of {commit[:7]}, so it no longer blocks. {remark}"


def answer_reply(answer: FindingAnswer, commit: str) -> str:
    status = f"fixed in {commit[:7]}" if answer.status == "fixed" else "declined"
    return f"**{answer.finding} {status}**\n\n{defuse(clip(answer.reason, _POST_LIMIT))}".strip()


def review_body(
    outcome: ReviewOutcome,
    round_: Round,
    settlement: Settlement,
    *,
    new_ids: Sequence[str],
    header: str,
    notes: Sequence[str],
) -> str:
    """`header` says what the round remembered. `notes` disclose whatever it did not see or do."""
    scope = f"{round_.since[:7]}..{round_.commit[:7]}" if round_.since else round_.commit[:7]
    sections = [f"### Review of {scope}: {headline(outcome)}", defuse(header)]
    sections += _list("This review is incomplete, so it cannot pass:", outcome.gaps)
    sections += _list("Notes:", notes)
    sections += _list("Edits that need a reason, found by code:", outcome.flags)
    for finding, entry in settlement.reraised:
        remark = " A writer resolved it, so it does not block." if entry.state == "dismissed" else ""
        sections += [f"**{finding.severity}** · {reraise_label(entry)}{remark}", _quote(fit_record(finding.body))]
    for finding, entry in settlement.worsened:
        heading = f"**{finding.severity}**, up from {entry.finding.severity} · {entry.finding.id} {entry.finding.url}"
        sections += [heading, _quote(fit_record(finding.body))]
    for loose in round_.loose:
        sections += [f"**{loose.severity}** · {loose.id} · {_code(place(loose))}", _quote(loose.body)]
    if round_.loose:
        sections.append("No thread could be opened there. To answer such a finding, name its id in a comment.")
    told = {*new_ids, *(entry.finding.id for _, entry in (*settlement.reraised, *settlement.worsened))}
    carried = [
        f"{finding.id} ({finding.severity}) at {place(finding)} {finding.url}"
        for finding in outcome.findings
        if finding.id not in told and (finding.blocks or finding.id in round_.kept)
    ]
    sections += _list("Still open from earlier rounds:", carried)
    sections += _list("Cleared:", [f"{entry.finding.id} at {place(entry.finding)}" for entry in settlement.cleared])
    record = write_record(round_)
    return clip("\n\n".join(filter(None, sections)), max(0, _BODY_LIMIT - len(record))) + f"\n\n{record}"


def cut_notes(settlement: Settlement) -> list[str]:
    cuts = []
    if settlement.cut:
        cuts.append(f"The {MAX_NEW} worst new findings are shown; {len(settlement.cut)} more were cut.")
    if settlement.dropped:
        cuts.append(
            f"Dropped {count(len(settlement.dropped), 'repeat')} of answered findings: a review may re-raise "
            f"{MAX_REPEATS}, and each must meet the answer. They stay on their old threads, and open blockers among "
            f"them still block: {', '.join(entry.finding.id for entry in settlement.dropped)}"
        )
    return cuts


def _list(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {defuse(one_line(item, 600))}" for item in items[:_LIST_LIMIT]]
    if len(items) > _LIST_LIMIT:
        lines.append(f"- and {len(items) - _LIST_LIMIT} more")
    return [title, "\n".join(lines)] if lines else []


def _code(text: str) -> str:
    return f"`{defuse(text).replace('`', '')}`"


def _quote(text: str) -> str:
    """The end of a quotation also ends any code block that the text left open."""
    return "\n".join(f"> {line}" for line in defuse(text).splitlines())
