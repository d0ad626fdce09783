"""How a run stands, in the words that the terminal, the pull request and notifications share."""

from datetime import datetime

from undraft.rules.ci.verdict import Verdict
from undraft.rules.events import Task
from undraft.rules.review.outcome import OpenFinding
from undraft.rules.run import Run


def reason(run: Run) -> str:
    """Why the run is in its state, or what it is doing."""
    head, unit = run.head, run.unit
    if run.stopping:
        return run.stopping.reason
    if run.parked:
        return run.parked.reason
    if run.pause:
        return f"{run.pause.reason}; trying again at {spell_time(run.pause.until)}"
    if run.state == "queued":
        return "about to start"
    if unit.task:
        return spell_task(unit.task)
    if unit.is_undelivered or not head:
        return "pushing"
    if not head.final_verdict:
        pending = f": {', '.join(head.verdict.pending[:5])}" if head.verdict and head.verdict.pending else ""
        return f"waiting for CI on {head.commit[:7]}{pending}"
    if run.is_ready:
        return f"{spell_verdict(head.final_verdict)}, and the review blocks nothing"
    return f"reviewing {head.commit[:7]}"


def next_command(run: Run) -> str | None:
    """The one command that continues."""
    if run.parked and run.parked.gate == "question":
        return f'undraft reply {run.id} "YOUR ANSWER"'
    return f"undraft resume {run.id}" if run.state in ("needs_you", "failed") else None


def spell_task(task: Task) -> str:
    match task.kind:
        case "ticket":
            return "implementing the ticket"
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
    calls = f"{cost.calls} agent call{'' if cost.calls == 1 else 's'}"
    return f"{cost} for {calls}" + (" (an estimate; a subscription is not billed for it)" if is_estimate else "")


def spell_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime("%a %H:%M:%S %Z")


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def blockers(run: Run) -> tuple[OpenFinding, ...]:
    return run.head.review.blockers if run.head and run.head.review else ()
