"""One line for each event that a person would want to read about."""

from undraft.rules import events as e
from undraft.rules.remarks import Remark
from undraft.rules.report import spell_pause, spell_task, spell_verdict
from undraft.rules.text import count, one_line


def describe(event: e.Event) -> str | None:
    match event:
        case e.RunStarted():
            return f"Started on {event.branch}, from {event.base}"
        case e.Resumed():
            return "Resumed"
        case e.Planned():
            return f"Planned: {one_line(event.plan.plan)}"
        case e.Critiqued(critique=critique):
            return (
                "The critic accepts" if critique.accepts else f"The critic: {one_line('; '.join(critique.objections))}"
            )
        case e.PlanAccepted():
            return f"The plan is accepted by {event.by}"
        case e.Heard():
            return "; ".join(one_line(f"Heard from {one.by}: {_said(one)}", 160) for one in event.remarks[:5])
        case e.Answered():
            return f"Answered: {one_line(event.answer)}"
        case e.TicketEdited():
            return f"{event.by} edited the ticket"
        case e.ConflictFound():
            return "The pull request now conflicts with its base"
        case e.MergeAsked():
            return f"Merging {event.commit[:7]}"
        case e.Assigned():
            return f"Back to the implementer: {spell_task(event.task)}"
        case e.CallStarted():
            return f"Call {event.number}: {event.role}, by {event.agent}"
        case e.CallFinished() if event.result.answer is None:
            return f"Call {event.number} gave no answer: {event.result.reason}"
        case e.CallInterrupted():
            return f"Call {event.number} was interrupted"
        case e.AttemptRejected():
            return f"That attempt does not count: {event.reason}"
        case e.Implemented():
            return f"Implementer ({event.work.status}): {one_line(event.work.summary)}"
        case e.WorkLost():
            return "The unpushed work is not on this machine, so it is done again"
        case e.Delivered():
            return f"Delivered {event.commit[:7]}: {event.pull.url}"
        case e.WorkSaved() if event.commit:
            return f"The work so far is on the branch at {event.commit[:7]}"
        case e.HeadMoved():
            return f"The branch moved to {event.commit[:7]}; CI and review start again"
        case e.CiRead():
            return spell_verdict(event.verdict)
        case e.RerunAsked():
            return spell_rerun(event)
        case e.Reviewed(outcome=outcome):
            counts = f"findings: {len(outcome.findings)}, blocking: {len(outcome.blockers)}"
            return f"Review round {outcome.round} of {outcome.commit[:7]}: {outcome.decision} ({counts})"
        case e.ReviewAmended():
            return f"People resolved or reopened findings; blocking now: {len(event.outcome.blockers)}"
        case e.LeftDraftProvisionally():
            return "Left draft provisionally, to start the checks that wait for that"
        case e.ReturnedToDraft():
            return "Back in draft"
        case e.BecameReady():
            return "Ready"
        case e.Parked():
            return f"Needs you: {one_line(event.reason)}"
        case e.Paused():
            return f"Paused: {spell_pause(event.pause)}"
        case e.Stopping():
            return f"Stopping: {one_line(event.reason)}"
    return _describe_stories(event)


def _describe_stories(event: e.Event) -> str | None:
    match event:
        case e.SpecTakenIn() if event.changed:
            return f"Committed {count(event.changed, 'file')} from the checkout's spec folder"
        case e.StoriesValidated():
            return " ".join([f"The stories are valid: {event.stories} listed.", *event.notes[:5]])
        case e.StoryPicked(story=story):
            return f"Story {story.id}: {one_line(story.title)}"
        case e.StoryRevised():
            return f"Story {event.story.id} was edited"
        case e.PlanHalt():
            return f"Story {event.story} halts after planning"
        case e.CheckpointPause():
            return "Checkpoint"
        case e.CheckpointPassed():
            return f"The checkpoint is passed by {event.by}"
        case e.SentinelCleared():
            return f"Cleared {event.path} ({event.condition or 'no condition'}); a copy is {event.kept_at}"
        case e.StoryRearmed():
            return f"Story {event.story} is re-armed"
        case e.Checked(verdict=verdict):
            return f"ci.commands, run here: {spell_verdict(verdict)}"
        case e.StoryFinished():
            return f"Story {event.story} is finished"
        case e.StoriesEnded():
            return "No story is left"
    return None


def _said(remark: Remark) -> str:
    return remark.text if remark.kind in ("comment", "reply") else remark.kind


def spell_rerun(rerun: e.RerunAsked) -> str:
    names = ", ".join(check.name for check in rerun.checks)
    if rerun.refusal:
        return f"Could not re-run {names} ({rerun.why}): {rerun.refusal}"
    return f"Re-ran {names} once ({rerun.why})"
