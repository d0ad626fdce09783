"""What a run writes on its pull request."""

from collections.abc import Iterable

from undraft.rules.events import RerunAsked
from undraft.rules.report import (
    blockers,
    list_stories,
    next_command,
    plan_at_gate,
    reason,
    spell_cost,
    spell_finding,
    spell_verdict,
)
from undraft.rules.run import Run
from undraft.rules.text import clip, defuse, one_line
from undraft.rules.timeline import spell_rerun

_HEADINGS = {
    "ready": "Ready",
    "needs_you": "Needs you",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "merged": "Merged",
}
_COMMANDS_AT = {
    "plan": "`/undraft approve`, or `/undraft reply` with answers or a note",
    "question": "`/undraft reply` with your answer",
    "ticket": "`/undraft approve` to accept the new text, or `/undraft resume` to keep the old",
    "checkpoint": "`/undraft approve` to go on, or `/undraft reply` with what to change",
    "blocked": "`/undraft resolve`, perhaps with a note for the agent, or `/undraft resume` after mending the files",
    "failed": "`/undraft resume`",
    "head": "`/undraft resume`, `/undraft reply` with instructions, or `/undraft approve` to take it as it is",
}
_LONGEST_LIST = 20


def description(run: Run) -> str:
    if run.stories:
        return f"Stories of {_line(run.stories.spec.path)}, one after another. Undraft's status comment lists them."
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
    own_checks = (
        f"{c.name}: {c.result}" + (f" ({c.reason})" if c.reason else "") for c in (work.checks if work else ())
    )
    reruns = (spell_rerun(event) for event in run.events if isinstance(event, RerunAsked))
    is_feedback = run.unit.last_task and run.unit.last_task.instructions
    parts = [
        f"### Undraft: {_HEADINGS.get(run.state, 'Working')}",
        defuse(reason(run)[:4000]),
        "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items()),
        _section("Stories, latest first", map("{id}: {title} ({state})".format_map, reversed(list_stories(run)))),
        defuse(clip(plan_at_gate(run) or "", 20_000)) if run.stories else "",
        _section("The implementer's answer to your feedback", [work.summary] if work and is_feedback else ()),
        _section("Findings that still block", map(spell_finding, blockers(run))),
        _section("The implementer's own checks, as it reports them", own_checks),
        _section("Changes that deserve a look", review.flags if review else ()),
        _section("About CI", (*(verdict.notes if verdict else ()), *reruns)),
        _section("Left out of the push", (f"{file.path}: {file.reason}" for file in run.withheld)),
        _how_to_continue(run),
    ]
    return "\n\n".join(filter(None, parts))


def ticket_comment(run: Run) -> str:
    """A gate, or an ending, that belongs on the ticket."""
    shown = plan_at_gate(run) or ""
    parts = [f"### Undraft: {_HEADINGS[run.state]}", defuse(clip(reason(run), 8000)), defuse(clip(shown, 40_000))]
    return "\n\n".join(filter(None, [*parts, _how_to_continue(run)]))


def notification(run: Run) -> tuple[str, str]:
    """A title and a body."""
    link, command = run.pull.url if run.pull else run.ticket.url, next_command(run)
    lines = [one_line(run.ticket.title), one_line(reason(run), 600), link, command and f"To continue: {command}"]
    return f"Undraft: {_HEADINGS[run.state]}: {run.ticket.name}", "\n".join(filter(None, lines))


def _how_to_continue(run: Run) -> str:
    if not (command := next_command(run)):
        return ""
    here = _COMMANDS_AT.get(run.parked.gate if run.parked else "failed", _COMMANDS_AT["head"])
    return f"To continue: `{command}`. Or comment here: {here}."


def _section(title: str, lines: Iterable[str]) -> str:
    items = [f"- {_line(line)}" for line in lines]
    if len(items) > _LONGEST_LIST:
        items[_LONGEST_LIST:] = [f"- and {len(items) - _LONGEST_LIST} more"]
    return "\n".join([f"**{title}**", *items]) if items else ""


def _line(text: str) -> str:
    return defuse(one_line(text, 400))
