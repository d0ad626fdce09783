"""The whole process: given what has happened, what happens next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.ci.verdict import Verdict
from undraft.rules.run import Run
from undraft.rules.units import Head

DAY_BUDGET = "the day's budget"
CALLS_AN_AGENT = (a.Implement, a.Review)


@dataclass(frozen=True)
class Limits:
    """What runs share."""

    pauses: Mapping[str, e.Pause] = field(default_factory=dict)


def decide(run: Run, limits: Limits, now: float) -> a.Action:
    if run.stopping:
        return a.Rest() if run.stopped else a.Stop()
    if run.parked or run.is_ready:
        return a.Watch()

    action = _do_the_work(run)
    pauses = (limits.pauses[cause] for cause in needs(run, action) if cause in limits.pauses)
    if pause := next((pause for pause in pauses if pause.until > now), None):
        return a.Sleep(pause.until) if run.pause == pause else a.Note(e.Paused(pause=pause))
    return a.Note(e.Unpaused()) if run.pause else action


def _do_the_work(run: Run) -> a.Action:
    unit, head = run.unit, run.head
    if head and not run.is_draft and not _may_stay_out_of_draft(run, head):
        return a.ReturnToDraft()
    if unit.cap:
        return a.Park("budget", unit.cap)
    if unit.question:
        return a.Park("question", unit.question)
    if unit.task:
        if len(unit.rejections) > 1:
            return a.Note(e.Stopping(ending="failed", reason=unit.rejections[-1]))
        return a.Implement()
    if unit.is_undelivered or not head:
        return a.Deliver()
    if not head.final_verdict:
        return a.ReadCi()
    return _answer_ci(run, head, head.final_verdict) or _answer_review(run, head, head.final_verdict)


def _answer_ci(run: Run, head: Head, verdict: Verdict) -> a.Action | None:
    """What a verdict calls for before any review is paid for."""
    lost = tuple(check for check in verdict.failed if check.lost_runner and check.can_rerun)
    may_revise = _has_revisions_left(run) and not head.is_red_disowned

    if verdict.cause in ("approval", "billing"):
        return a.Park("ci", verdict.reason)
    if verdict.cause == "conflict":
        return _assign(e.Task(kind="conflict")) if may_revise else a.Park(_gate(run, "ci"), verdict.reason)
    if verdict.status != "red":
        return None
    if lost and not head.was_rerun("lost its runner"):
        return a.Rerun(lost, "lost its runner")
    if head.flaky and not head.was_rerun("called flaky"):
        return a.Rerun(head.flaky, "called flaky")
    return _assign(e.Task(kind="ci", failed=verdict.failed)) if may_revise else None


def _answer_review(run: Run, head: Head, verdict: Verdict) -> a.Action:
    review = head.review
    if not review:
        return a.Review()
    if review.blockers and _has_revisions_left(run):
        return _assign(e.Task(kind="review", findings=review.findings))
    if head.has_earned_ready:
        return a.TryOutsideDraft() if verdict.more_outside_draft and run.is_draft else a.DeclareReady()

    reasons = [] if verdict.passes else [verdict.reason]
    if review.blockers:
        count = len(review.blockers)
        reasons.append(f"{count} findings still block" if count > 1 else "1 finding still blocks")
    if review.gaps:
        reasons.append(f"the review is incomplete: {'; '.join(review.gaps)}")
    needs_code = review.blockers or verdict.status == "red"
    gate: e.Gate = "review" if verdict.passes else "ci"
    return a.Park(_gate(run, gate) if needs_code else gate, "; ".join(reasons))


def _may_stay_out_of_draft(run: Run, head: Head) -> bool:
    has_failed = head.final_verdict and not head.final_verdict.passes
    return head.is_let_out and not has_failed and not run.unit.task and not run.unit.is_undelivered


def _has_revisions_left(run: Run) -> bool:
    return run.unit.revisions < run.settings.build.max_revisions


def _gate(run: Run, otherwise: e.Gate) -> e.Gate:
    return otherwise if _has_revisions_left(run) else "revisions"


def _assign(task: e.Task) -> a.Action:
    return a.Note(e.Assigned(task=task))


def needs(run: Run, action: a.Action) -> list[str]:
    """The services that an action cannot do without, by the names that their outages go under."""
    if isinstance(action, a.Note):
        return []
    if not isinstance(action, CALLS_AN_AGENT):
        return [run.place.host]
    agents = [cell.agent for cell in run.settings.review.panel] if isinstance(action, a.Review) else [None]
    return [run.place.host, DAY_BUDGET, *(agent or str(run.settings.agent.name) for agent in agents)]
