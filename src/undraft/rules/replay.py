"""What each event does to a run."""

from typing import TYPE_CHECKING

from undraft.rules import events as e
from undraft.rules.ci.verdict import Verdict
from undraft.rules.pulls import PullRequest
from undraft.rules.remarks import Inheritance
from undraft.rules.tickets import Ticket
from undraft.rules.units import Call, Head

if TYPE_CHECKING:
    from undraft.rules.run import Run

_USES_A_RESULT = (
    *(e.Assigned, e.AttemptRejected, e.Implemented, e.QuestionAsked, e.Reviewed, e.Planned, e.Critiqued),
    *(e.Instructed, e.EditSettled, e.PlanHalt, e.StoryBlocked),
)
_MOVES_ON = (
    *(e.HeadMoved, e.Assigned, e.Instructed, e.Approved, e.PlanAccepted, e.TicketEdited, e.EditSettled),
    *(e.ConflictFound, e.CheckpointPassed, e.Resolved),
)


def apply(run: "Run", event: e.Event) -> None:
    run.events.append(event)
    if run.stories:
        run.stories.apply(event, run.head, was_at_rest=bool(run.parked or run.stopped or run.is_ready))
    _apply_to_calls(run, event)
    _apply_to_people(run, event)
    _apply_to_work(run, event)
    if run.head:
        _apply_to_head(run, event, run.head)
    _apply_to_state(run, event)


def _apply_to_calls(run: "Run", event: e.Event) -> None:
    match event:
        case e.CallStarted():
            run.calls[event.number] = Call(event)
            run.unit.calls.append(run.calls[event.number])
            run.has_unpushed_work |= event.role in ("implement", "story")
        case e.CallFinished(result=result):
            call = run.calls[event.number]
            call.result, call.cost_usd, call.ended_at = result, result.cost_usd, event.at
            if result.outcome not in ("unavailable", "over_budget"):
                run.results[call.started.key] = result
            if call.started.role in ("implement", "story"):
                run.unit.session = result.session or run.unit.session
        case e.CallInterrupted():
            run.calls[event.number].cost_usd, run.calls[event.number].ended_at = event.cost_usd, event.at
        case e.Stopping():
            run.results = {key: result for key, result in run.results.items() if result.answer is not None}
        case _ if isinstance(event, _USES_A_RESULT):
            run.step += 1


def _apply_to_people(run: "Run", event: e.Event) -> None:
    unit, planning = run.unit, run.unit.planning
    match event:
        case e.Planned():
            planning.take(event.plan)
        case e.Critiqued():
            planning.critique = event.critique
        case e.PlanAccepted():
            planning.is_owed = False
            if unit.work:
                unit.instruct("The plan has changed. Bring the branch in line with it.", run.head)
        case e.Heard():
            # A terminal and the run's holder may both have heard it.
            run.inbox |= {remark.id: remark for remark in event.remarks if remark.id not in run.heard}
            run.heard |= run.inbox.keys()
            run.has_news_since_stop = True
        case e.Answered():
            del run.inbox[event.remark]
        case e.Instructed():
            _instruct(run, event.text, changes_plan=event.changes_plan)
        case e.Approved():
            unit.task, unit.cap, run.hold = None, None, None
        case e.Held():
            run.hold = event
            if run.head and run.head.approved_by:
                run.head.approved_by, run.is_ready = None, False
                run.parked = None if run.parked and run.parked.gate == "merge" else run.parked
        case e.TicketEdited():
            run.edit, run.latest_digest = event, event.ticket.digest
        case e.EditSettled() if run.edit:
            if event.is_accepted:
                _change_ticket(run, run.edit.ticket)
            run.edit = None


def _instruct(run: "Run", text: str, *, changes_plan: bool = False) -> None:
    if run.stories and run.stories.is_between and not run.unit.story:
        run.stories.notes.append(text)
    elif run.unit.planning.is_owed or (changes_plan and not run.stories):
        run.unit.planning.start_again(run.unit.as_answer(text))
    else:
        run.unit.instruct(text, run.head)
    if run.head:
        run.head.approved_by = None
    if not run.is_ending:
        run.stopping = run.stopped = None


def _change_ticket(run: "Run", ticket: Ticket) -> None:
    if ticket.digest != run.ticket.digest and run.calls:
        _instruct(run, "The ticket was edited. Bring the work in line with its new text.")
    run.ticket = ticket


def _apply_to_work(run: "Run", event: e.Event) -> None:
    unit = run.unit
    match event:
        case e.WorkspaceReady():
            unit.baseline, run.workspace_tip = unit.baseline or event.baseline, event.tip
            unit.conflicts = event.conflicts
        case e.Assigned(task=task):
            unit.task, unit.task_began_on, unit.rejections = task, run.head.commit if run.head else None, []
            unit.revisions += 1
        case e.AttemptRejected():
            unit.rejections.append(event.reason)
        case e.QuestionAsked():
            unit.question, unit.rejections = event.question, []
        case e.Implemented(work=work):
            unit.last_task, unit.task, unit.work, unit.is_undelivered = unit.task, None, work, True
            unit.unposted_answers, unit.conflicts = [*unit.unposted_answers, *work.answers], ()
            run.has_unpushed_work = True
        case e.WorkLost():
            unit.task, unit.is_undelivered, unit.unposted_answers = unit.task or unit.last_task, False, []
            run.step += 1
        case e.Delivered():
            _take_delivery(run, event)
        case e.PullFound(pull=pull):
            adopt(run, pull, event.at)
        case e.WorkSaved():
            run.has_unpushed_work, run.withheld, run.workspace_tip = False, event.withheld, event.commit
            if event.commit and run.head and run.head.commit != event.commit:
                run.head = Head(event.commit, event.at)
        case e.HeadMoved():
            run.head, run.is_draft = Head(event.commit, event.at), event.is_draft
        case e.CapReached():
            unit.cap = event.reason


def _take_delivery(run: "Run", event: e.Delivered) -> None:
    unit, head = run.unit, run.head
    run.pull, run.is_draft, run.withheld = event.pull, event.pull.is_draft, event.withheld
    run.workspace_tip, run.has_unpushed_work = event.commit, False
    unit.is_undelivered, unit.unposted_answers = False, []
    if head is None or head.commit != event.commit:
        run.head = Head(event.commit, event.at)
        return
    head.review = None
    if unit.last_task and unit.last_task.instructions:
        run.hold = e.Held(reason="the feedback led to no change", said_at=event.at)
    if not head.final_verdict:
        head.waiting_since = event.at
    elif not head.final_verdict.passes and unit.work and unit.last_task and unit.last_task.kind != "feedback":
        head.is_red_disowned = True
        head.flaky = unit.work.flaky_among(head.final_verdict.failed)


def _apply_to_head(run: "Run", event: e.Event, head: Head) -> None:
    head.apply(event)
    match event:
        case e.CiRead(verdict=verdict) | e.Checked(verdict=verdict) if verdict.commit == head.commit:
            if verdict.status == "red":
                run.unit.first_red_commit = run.unit.first_red_commit or head.commit
            if isinstance(event, e.CiRead) and (verdict.passed or verdict.failed):
                run.had_ci = run.had_ci or head.commit
        case e.ConflictFound():
            reason = f"the pull request conflicts with {run.base}"
            head.verdict = Verdict(commit=head.commit, status="unfinished", cause="conflict", reason=reason)
            head.approved_by = None
        case e.LeftDraftProvisionally() | e.BecameReady() | e.ReturnedToDraft():
            run.is_draft = isinstance(event, e.ReturnedToDraft)


def _apply_to_state(run: "Run", event: e.Event) -> None:
    match event:
        case e.Resumed():
            _resume(run, event)
        case e.CapReached():
            run.parked, run.is_ready = None, False
        case e.HeadMoved() if run.parked and run.parked.gate in ("checkpoint", "blocked"):
            pass  # Pushing is one of the things that such a pause is for.
        case e.ReviewAmended() if not run.parked or run.parked.gate in ("review", "revisions", "merge"):
            run.parked, run.is_ready = None, False
        case _ if isinstance(event, _MOVES_ON):
            run.parked, run.shown, run.is_ready = None, None, False
        case e.BecameReady():
            run.is_ready, run.kept_workspace = True, event.kept_workspace
        case e.Parked():
            run.parked, run.shown, run.kept_workspace = event, event, event.kept_workspace
        case e.Paused():
            run.pause = event.pause
        case e.Unpaused():
            run.pause = None
        case e.Stopping() if not run.is_ending:
            run.stopping, run.stopped = event, None
        case e.Stopped():
            run.stopped, run.kept_workspace, run.has_news_since_stop = event, event.kept_workspace, False


def _resume(run: "Run", event: e.Resumed) -> None:
    if run.is_ending:
        return
    unit, head = run.unit, run.head
    # After a crash the wait goes on with its first deadline. Only a run that came to rest looks afresh.
    if head and (event.passes_gate or run.is_at_rest):
        head.wait_afresh(event.at)
        if head.review and head.review.gaps:
            head.review = None
    if run.stopping:
        unit.rejections = []
    if event.passes_gate and unit.cap:
        unit.cap, unit.allowances = None, unit.allowances + 1
    gate = run.shown.gate if run.shown and event.passes_gate else None
    if gate == "revisions":
        unit.revisions = min(0, event.settings.build.max_revisions - 1)
    if any(remark.kind != "resume" for remark in run.inbox.values()):
        gate = None  # What is still unread may be its answer.
    if gate == "ticket" and not run.owes_edit:
        run.edit, run.shown = None, None
    if run.stories and gate in ("checkpoint", "blocked"):
        run.shown, unit.rejections = None, []
        if gate == "checkpoint":
            run.stories.pass_checkpoint()
        else:
            run.stories.block = None
    if event.released:
        run.released, unit.is_undelivered = (*run.released, *event.released), True
    run.settings, run.flags = event.settings, event.flags
    if not run.stories and not unit.work and not unit.planning.plan:
        unit.planning.is_owed |= run.plan_mode != "none"
    run.parked = run.stopping = run.stopped = run.kept_workspace = None
    run.is_ready = False


def inherit(run: "Run", inheritance: Inheritance, at: float) -> None:
    if inheritance.objection:
        run.hold = e.Held(reason=inheritance.objection, said_at=at)
    run.unit.conflicts = inheritance.conflicts
    if run.stories:
        run.stories.notes += inheritance.owed
    else:
        run.unit.task = e.Task(kind="ticket", instructions=inheritance.owed)
        run.unit.instructions += inheritance.instructions
        run.unit.planning.notes += inheritance.owed if run.unit.planning.is_owed else ()


def adopt(run: "Run", pull: PullRequest, at: float) -> None:
    run.pull, run.is_draft, run.head = pull, pull.is_draft, Head(pull.head, at)
