"""How a run stands, in the words that the terminal, the pull request and notifications share."""

from datetime import datetime
from typing import Any

from undraft.rules.ci.verdict import Verdict
from undraft.rules.decide import SWITCH
from undraft.rules.events import Pause, Task
from undraft.rules.review.outcome import OpenFinding
from undraft.rules.run import Run
from undraft.rules.text import count, one_line
from undraft.rules.units import Cost


def reason(run: Run) -> str:
    """Why the run is in its state, or what it is doing."""
    if run.stopping:
        return run.stopping.reason
    if run.parked and run.is_idle:
        return run.parked.reason
    if run.pause and not run.is_idle:
        return spell_pause(run.pause)
    if run.state == "queued":
        return "about to start"
    if run.remarks_due and not run.unit.is_undelivered:
        return "reading feedback"
    if run.stories and run.stories.is_between:
        return "picking the next story"
    story = run.unit.story if run.has_stories_left else None
    return f"story {story.id}: {_doing(run)}" if story else _doing(run)


def _doing(run: Run) -> str:
    head, unit = run.head, run.unit
    if unit.planning.is_owed:
        return "planning"
    if unit.task:
        return spell_task(unit.task)
    if unit.is_undelivered or not head:
        return "pushing"
    if run.may_merge:
        return f"merging {head.commit[:7]}"
    if head.approved_by:
        return f"{head.approved_by} approved {head.commit[:7]}"
    if not head.final_verdict:
        pending = f": {', '.join(head.verdict.pending[:5])}" if head.verdict and head.verdict.pending else ""
        return f"waiting for CI on {head.commit[:7]}{pending}"
    if run.is_ready:
        return f"{spell_verdict(head.final_verdict)}, and the review blocks nothing{_why_not_merged(run)}"
    return f"reviewing {head.commit[:7]}"


def _why_not_merged(run: Run) -> str:
    is_held = run.hold and run.settings.build.merge != "never"
    return f"; {run.hold.reason}, so it merges only on a new approval" if run.hold and is_held else ""


def next_command(run: Run) -> str | None:
    """The one command that continues."""
    if run.parked and run.parked.gate == "withheld":
        return f'undraft reply {run.id} "WHAT TO DO ABOUT THOSE FILES"'
    if run.parked and run.parked.gate == "question":
        return f'undraft reply {run.id} "YOUR ANSWER"'
    if run.parked and run.parked.gate in ("plan", "ticket"):
        return f"undraft approve {run.id}"
    if run.parked and run.stories and run.stories.block and run.stories.block.story:
        return f"undraft resolve {run.id}"
    return f"undraft resume {run.id}" if run.state in ("needs_you", "failed") else None


def shown_at_gate(run: Run) -> str | None:
    """What a person must read to answer the gate, in Markdown."""
    if run.parked and run.parked.gate == "ticket" and run.edit:
        return run.edit.ticket.text
    return plan_at_gate(run)


def plan_at_gate(run: Run) -> str | None:
    """The part of that which may be posted or put in a prompt, since an edit of the ticket is a stranger's text."""
    planning = run.unit.planning
    if not run.parked or run.parked.gate not in ("plan", "checkpoint") or not planning.plan:
        return None
    objections = [f"- {text}" for text in planning.critique.objections] if planning.critique else []
    return "\n".join(
        [planning.plan.markdown, *(["\n**The critic's objections**\n", *objections] if objections else [])]
    )


def list_stories(run: Run) -> list[dict[str, Any]]:
    """Those that the run has picked so far."""
    return [
        {
            "id": unit.story.id,
            "title": unit.story.title,
            "state": "finished" if unit.is_finished else "in hand",
            "cost_usd": Cost.of(unit.calls).usd,
        }
        for unit in run.units
        if unit.story
    ]


def spell_pause(pause: Pause) -> str:
    return pause.reason if pause.cause == SWITCH else f"{pause.reason}; trying again at {spell_time(pause.until)}"


def spell_task(task: Task) -> str:
    match task.kind:
        case "ticket":
            return "implementing the ticket"
        case "story":
            return "implementing the story"
        case "ci":
            return f"fixing CI: {', '.join(check.name for check in task.failed)}"
        case "review":
            return "answering the review"
        case "conflict":
            return "resolving a conflict"
        case "feedback":
            return "acting on feedback"


def spell_verdict(verdict: Verdict) -> str:
    commit = verdict.commit[:7]
    match verdict.status:
        case "green":
            return f"CI on {commit} is green"
        case "no_ci":
            return f"no CI ran on {commit}"
        case "red":
            return f"CI on {commit} is red: {', '.join(check.name for check in verdict.failed)}"
        case "running":
            return f"CI on {commit} is running" + (f": {', '.join(verdict.pending[:5])}" if verdict.pending else "")
        case "unfinished":
            return verdict.reason


def spell_finding(finding: OpenFinding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{finding.severity} · {place} · {one_line(finding.body)}"


def spell_cost(run: Run) -> str:
    cost = run.cost
    is_estimate = run.start.payer.billed is False and cost.known_usd
    calls = count(cost.calls, "agent call")
    return f"{cost} for {calls}" + (" (an estimate; a subscription is not billed for it)" if is_estimate else "")


def spell_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime("%a %H:%M:%S %Z")


def blockers(run: Run) -> tuple[OpenFinding, ...]:
    return run.head.review.blockers if run.head and run.head.review else ()
