"""What a run writes on its pull request."""

from collections.abc import Iterable

from undraft.rules.events import RerunAsked
from undraft.rules.report import blockers, next_command, one_line, reason, spell_cost, spell_finding, spell_verdict
from undraft.rules.review.text import defuse
from undraft.rules.run import Run
from undraft.rules.timeline import spell_rerun

_HEADINGS = {
    "ready": "Ready",
    "needs_you": "Needs you",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "merged": "Merged",
}
_LONGEST_LIST = 20


def description(run: Run) -> str:
    summary = defuse(run.unit.work.summary[:4000]) if run.unit.work else ""
    return f"{summary}\n\nCloses #{run.ticket.number}" if run.ticket.number else summary


def status_comment(run: Run) -> str:
    head, work = run.head, run.unit.work
    verdict, review = head and head.verdict, head and head.review
    facts = {
        "Commit": head.commit if head else "none",
        "CI": _line(spell_verdict(verdict)) if verdict else "no verdict yet",
        "Review": f"{review.decision.replace('_', ' ')} in round {review.round}" if review else "not made yet",
        "Cost": spell_cost(run),
    }
    own_checks = (f"{c.name}: {c.result}" + (f" ({c.reason})" if c.reason else "") for c in (work.checks if work else ()))
    reruns = (spell_rerun(event) for event in run.events if isinstance(event, RerunAsked))
    command = next_command(run)
    parts = [
        f"### Undraft: {_HEADINGS.get(run.state, 'Working')}",
        defuse(reason(run)[:4000]),
        "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items()),
        _section("Findings that still block", map(spell_finding, blockers(run))),
        _section("The implementer's own checks, as it reports them", own_checks),
        _section("Changes that deserve a look", review.flags if review else ()),
        _section("About CI", (*(verdict.notes if verdict else ()), *reruns)),
        _section("Left out of the push", (f"{file.path}: {file.reason}" for file in run.withheld)),
        f"To continue: `{command}`" if command else "",
    ]
    return "\n\n".join(filter(None, parts))


def _section(title: str, lines: Iterable[str]) -> str:
    items = [f"- {_line(line)}" for line in lines]
    if len(items) > _LONGEST_LIST:
        items[_LONGEST_LIST:] = [f"- and {len(items) - _LONGEST_LIST} more"]
    return "\n".join([f"**{title}**", *items]) if items else ""


def _line(text: str) -> str:
    return defuse(one_line(text, 400))
