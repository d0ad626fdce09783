"""What a round's findings come to, given the earlier ones: which are new, which return, and which are cleared."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from undraft.rules.review.findings import Finding, Findings, rank, wording
from undraft.rules.review.flags import Flag
from undraft.rules.review.ledger import Entry, Ledger
from undraft.rules.review.outcome import Severity, blocks

MAX_NEW = 10
MAX_REPEATS = 2
_MAX_WORSENED = 6
"""Any more block in their old words, since a round's record must fit in its review."""


@dataclass(frozen=True)
class Raised:
    finding: Finding
    earlier: Entry | None = None


@dataclass
class Settlement:
    new: list[Raised] = field(default_factory=list)
    """Those that get an id. One with an `earlier` entry is back after a review cleared it and closed its thread."""
    cut: list[Finding] = field(default_factory=list)
    reraised: list[tuple[Finding, Entry]] = field(default_factory=list)
    worsened: list[tuple[Finding, Entry]] = field(default_factory=list)
    """Those that block only now, and are not re-raised. Their old words do not say why."""
    dropped: list[Entry] = field(default_factory=list)
    kept: dict[str, Severity] = field(default_factory=dict)
    cleared: list[Entry] = field(default_factory=list)


def settle(
    answer: Findings,
    ledger: Ledger,
    *,
    asked: Collection[str] | None,
    since: str | None,
    is_complete: bool,
    gone: Collection[str] = (),
) -> Settlement:
    """`asked` holds the earlier findings that reviewers saw. None means the ledger is off: this review replaces all.

    `gone` holds the files of earlier findings that the head lacks, perhaps because they were renamed.
    """
    settlement = Settlement()
    repeats = 0
    for raised in _match(answer.findings, ledger, gone):
        finding, entry = raised.finding, raised.earlier
        if entry is None or _starts_afresh(finding, entry):
            settlement.new.append(Raised(finding))
            continue
        severity = finding.severity
        worse = min(severity, entry.finding.severity, key=rank)
        if entry.replies or entry.state == "dismissed":
            if finding.repeat_of and repeats < MAX_REPEATS:
                repeats += 1
                if entry.state == "cleared":
                    settlement.new.append(raised)
                    continue
                settlement.reraised.append((finding, entry))
            elif entry.state == "cleared" and blocks(severity):
                # It must still block, and its old thread is closed.
                settlement.new.append(Raised(finding))
                continue
            else:
                settlement.dropped.append(entry)
                severity = worse
        if entry.state == "open":
            settlement.kept[entry.finding.id] = severity if is_complete else worse
            if blocks(severity) and not entry.finding.blocks and (finding, entry) not in settlement.reraised:
                settlement.worsened.append((finding, entry))

    settlement.cut = [raised.finding for raised in settlement.new[MAX_NEW:]]
    del settlement.new[MAX_NEW:]
    del settlement.worsened[_MAX_WORSENED:]
    if is_complete:
        settlement.cleared = [
            entry
            for id_, entry in ledger.entries.items()
            if entry.state == "open"
            and id_ not in settlement.kept
            and entry.is_within(since)
            and (asked is None or (id_ in asked and (entry.finding.blocks or id_ in answer.fixed)))
        ]
    return settlement


def _starts_afresh(finding: Finding, entry: Entry) -> bool:
    # A writer who resolved a finding did not waive the worse blocker that it has since become.
    is_worse = rank(finding.severity) < rank(entry.finding.severity)
    has_grown = entry.state == "dismissed" and blocks(finding.severity) and is_worse
    return has_grown or (entry.state == "cleared" and not entry.replies)


def unexplained(flags: Sequence[Flag], ledger: Ledger) -> Findings:
    """Code's own blockers, for edits made after CI failed. Once one is answered, the reviewers weigh the answer."""
    answered = {
        wording(entry.finding.path, entry.finding.body)
        for entry in ledger.entries.values()
        if entry.replies or entry.state == "dismissed"
    }
    findings = [
        Finding(
            path=flag.file.path,
            line=next((line for hunk in flag.file.hunks for line in hunk.new_lines), None),
            severity="high",
            body=f"{flag.text}\n\nThis edit came after CI failed, and may only hide the failure. "
            "Undo it, or answer with the reason that it is right.",
        )
        for flag in flags
    ]
    return Findings(findings=tuple(each for each in findings if wording(each.path, each.body) not in answered))


def merge(answers: Sequence[Findings]) -> Findings:
    return Findings(
        findings=tuple(finding for answer in answers for finding in answer.findings),
        fixed=tuple(dict.fromkeys(id_ for answer in answers for id_ in answer.fixed)),
    )


def apply_judgement(raised: Findings, judged: Findings) -> Findings:
    """A judge that gives only the least answer must not cut the links that the reviewers made."""
    links = {
        wording(finding.path, finding.body): {"repeat_of": finding.repeat_of, "same_as": finding.same_as}
        for finding in raised.findings
        if finding.repeat_of or finding.same_as
    }
    findings = tuple(
        finding
        if finding.repeat_of or finding.same_as
        else finding.model_copy(update=links.get(wording(finding.path, finding.body)))
        for finding in judged.findings
    )
    return Findings(findings=findings, fixed=raised.fixed + judged.fixed)


def _match(findings: Sequence[Finding], ledger: Ledger, gone: Collection[str]) -> list[Raised]:
    """Worst first, each with its entry, and without duplicates. A link that the ledger lacks makes a finding new."""
    # Findings without a thread share their review's link, so only a thread's link names one finding.
    by_link = {entry.finding.url: entry for entry in ledger.entries.values() if entry.thread and entry.finding.url}
    by_link |= ledger.entries
    by_wording = {wording(entry.finding.path, entry.finding.body): entry for entry in ledger.entries.values()}
    matched: dict[object, Raised] = {}
    for finding in sorted(findings, key=lambda finding: (rank(finding.severity), not finding.repeat_of)):
        words = wording(finding.path, finding.body)
        entry = by_link.get(finding.repeat_of or "") or by_link.get(finding.same_as or "") or by_wording.get(words)
        if entry and blocks(finding.severity) and finding.path != entry.finding.path and entry.finding.path not in gone:
            entry = None  # A wrong link must not fold one blocker into another, or into one that was waived.
        if entry and entry.state != "open":
            # A finding that came back has a newer entry, and that is the one that stands.
            entry = by_wording[wording(entry.finding.path, entry.finding.body)]
        matched.setdefault(entry.finding.id if entry else (words, finding.line), Raised(finding, entry))
    return list(matched.values())
