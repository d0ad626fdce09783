"""The whole process: given what has happened, what happens next."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.ci.verdict import Verdict
from undraft.rules.plans import MOST_DRAFTS
from undraft.rules.run import Run
from undraft.rules.stories.progress import Progress
from undraft.rules.text import count
from undraft.rules.units import Head

DAY_BUDGET = "the day's budget"
SWITCH = "the pause switch"
CALLS_AN_AGENT = (a.Triage, a.Plan, a.Critique, a.Implement, a.Dispatch, a.Review)


@dataclass(frozen=True)
class Limits:
    """What runs share."""

    pauses: Mapping[str, e.Pause] = field(default_factory=dict)
    has_free_slot: bool = True


def decide(run: Run, limits: Limits, now: float) -> a.Action:
    if run.stopping and not run.stopped:
        return a.Stop()
    if run.is_idle:
        return a.Rest() if run.is_ending else a.Watch()

    action = _next_step(run)
    pauses = (limits.pauses[cause] for cause in needs(run, action) if cause in limits.pauses)
    if pause := next((pause for pause in pauses if pause.until > now), None):
        return a.Sleep(pause.until) if run.pause == pause else a.Note(e.Paused(pause=pause))
    if run.pause:
        return a.Note(e.Unpaused())
    return a.AwaitSlot() if isinstance(action, CALLS_AN_AGENT) and not limits.has_free_slot else action


def wants_an_agent(run: Run) -> bool:
    """Whether it would call one now, were nothing in its way."""
    is_stopping = run.stopping and not run.stopped
    return not is_stopping and not run.is_idle and isinstance(_next_step(run), CALLS_AN_AGENT)


def _next_step(run: Run) -> a.Action:
    if run.edit and run.owes_edit:
        return a.Note(e.EditSettled(by=run.edit.by, is_accepted=True))
    return _listen(run) or (a.Merge() if run.may_merge else _do_the_work(run))


def _listen(run: Run) -> a.Action | None:
    """People come first, once finished work is delivered. A comment that asks for changes outranks an approval."""
    if not run.remarks_due or (run.unit.is_undelivered and not run.stopping and not run.parked):
        return None
    return a.Triage() if any(remark.kind == "comment" for remark in run.remarks_due) else a.Obey()


def _do_the_work(run: Run) -> a.Action:
    unit, head = run.unit, run.head
    if head and not run.is_draft and not _may_stay_out_of_draft(run, head):
        return a.ReturnToDraft()
    if run.edit:
        return a.Park("ticket", f"{run.edit.by} edited the ticket after the run started")
    if unit.cap:
        return a.Park("budget", unit.cap)
    if unit.question:
        return a.Park("question", unit.question)
    if run.stories and (action := _follow_the_spec(run, run.stories)):
        return action
    if unit.planning.is_owed:
        return _plan(run)
    if unit.task:
        if len(unit.rejections) > 1:
            return a.Note(e.Stopping(ending="failed", reason=unit.rejections[-1]))
        return a.Dispatch() if unit.task.kind == "story" else a.Implement()
    if unit.is_undelivered or not head:
        return a.Deliver()
    if head.approved_by:
        return _finish_story(run) or a.DeclareReady()
    if run.stories and run.place.forge != "local" and run.settings.ci.commands and not head.check:
        return a.Check()
    if not head.final_verdict:
        return a.ReadCi()
    return _answer_ci(run, head, head.final_verdict) or _answer_review(run, head, head.final_verdict)


def _follow_the_spec(run: Run, stories: Progress) -> a.Action | None:
    """What surrounds a story. Its own work goes the way of a ticket's."""
    unit = run.unit
    if stories.owes_intake and not (unit.task and unit.task.kind == "conflict"):
        return a.TakeIn()
    if stories.block:
        return a.Park("blocked", stories.block.reason)
    if stories.to_rearm:
        return a.Rearm()
    if stories.checkpoint:
        return a.Park("checkpoint", stories.checkpoint.reason)
    if unit.story and unit.task and len(unit.rejections) > 1:
        return a.Note(e.StoryBlocked(story=unit.story, reason=f"story {unit.story.id}: {unit.rejections[-1]}"))
    return a.Pick() if stories.is_between and not unit.is_undelivered else None


def _finish_story(run: Run) -> a.Action | None:
    """Until the last story is over, a good head finishes a story, and not the run."""
    story = run.unit.story
    return a.Note(e.StoryFinished(story=story.id)) if story and run.has_stories_left else None


def _plan(run: Run) -> a.Action:
    planning, mode = run.unit.planning, run.plan_mode
    critique = planning.critique
    if not planning.drafts or (critique and not critique.accepts and planning.drafts < MOST_DRAFTS):
        return a.Dispatch() if run.stories else a.Plan()
    if mode in ("machine", "machine_then_human") and not critique:
        return a.Critique()
    if critique and not critique.accepts:
        return _ask_about_plan(run, f"the critic did not accept {MOST_DRAFTS} drafts of the plan, so you decide")
    if mode == "machine":
        return a.Note(e.PlanAccepted(by="the critic"))
    return _ask_about_plan(run, "the plan needs your approval")


def _ask_about_plan(run: Run, reason: str) -> a.Action:
    if not (story := run.unit.story):
        return a.Park("plan", reason)
    warning = "; the agent went on beyond it, and that work is on the branch" if run.unit.has_run_ahead else ""
    return a.Note(e.CheckpointPause(reason=f"story {story.id}: {reason}{warning}"))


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
    if lost and lost == verdict.failed:
        return a.Park("ci", f"{verdict.reason}: its jobs keep losing their runners")
    if head.flaky and not head.was_rerun("called flaky"):
        return a.Rerun(head.flaky, "called flaky")
    return _assign(e.Task(kind="ci", failed=verdict.failed, ran_here=verdict == head.check)) if may_revise else None


def _answer_review(run: Run, head: Head, verdict: Verdict) -> a.Action:
    review = head.review
    if not review:
        return a.Review()
    if review.blockers and _has_revisions_left(run):
        return _assign(e.Task(kind="review", findings=review.findings))
    if head.has_earned_ready and (lacking := [file.path for file in run.withheld if file.is_lacking]):
        return a.Park("withheld", f"part of the change was left out of the push: {', '.join(lacking[:5])}")
    if head.has_earned_ready:
        is_provisional = verdict.more_outside_draft and run.is_draft
        return _finish_story(run) or (a.TryOutsideDraft() if is_provisional else a.DeclareReady())

    reasons = [] if verdict.passes else [verdict.reason]
    if review.blockers:
        reasons.append(f"{count(len(review.blockers), 'finding')} still block{'' if review.blockers[1:] else 's'}")
    if review.gaps:
        reasons.append(f"the review is incomplete: {'; '.join(review.gaps)}")
    needs_code = review.blockers or verdict.status == "red"
    gate: e.Gate = "review" if verdict.passes else "ci"
    return a.Park(_gate(run, gate) if needs_code else gate, "; ".join(reasons))


def _may_stay_out_of_draft(run: Run, head: Head) -> bool:
    unit = run.unit
    is_faulted = (head.final_verdict and not head.final_verdict.passes) or (head.review and head.review.blockers)
    has_failed = is_faulted and not head.approved_by
    has_work_left = unit.task or unit.is_undelivered or unit.planning.is_owed or run.has_stories_left
    return (head.is_let_out or bool(head.approved_by)) and not has_failed and not has_work_left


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
        return [SWITCH, run.place.host]
    agents = [cell.agent for cell in run.settings.review.panel] if isinstance(action, a.Review) else [None]
    return [SWITCH, run.place.host, DAY_BUDGET, *(agent or str(run.settings.agent.name) for agent in agents)]
