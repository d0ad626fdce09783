"""What a person's command does to a run, and what they are told."""

from undraft.rules import events as e
from undraft.rules.errors import InputError
from undraft.rules.remarks import Remark
from undraft.rules.run import Run

# No command is spelled out whole, since posting would put an invisible character into it.
_USAGE = "After `/undraft` comes `approve`, `reply TEXT`, `resume`, `resolve` or `cancel`."
HELD = "Nothing is merged until someone approves."


def next_command_given(run: Run) -> Remark:
    """Objections go before the approvals that they take back, and a gate's answers before a resume that passes it."""
    return min(run.remarks_due, key=lambda remark: (not remark.is_objection, remark.kind == "resume"))


def carry_out(run: Run, remark: Remark) -> tuple[e.Event, str]:
    """Raises `InputError`, with the answer, when the command does not apply."""
    match remark.kind:
        case "approve":
            return _approve(run, remark)
        case "resolve":
            return _resolve(run, remark)
        case "reply" if remark.text.strip() and _block(run):
            return _resolve(run, remark)
        case "reply" if remark.text.strip():
            instructed = e.Instructed(by=remark.by, text=remark.instruction if remark.thread else remark.text)
            return instructed, "It is planned again." if run.unit.planning.is_owed else "The implementer gets this."
        case "reply":
            raise InputError("The reply is empty. Write your answer after the word `reply`.")
        case "hold":
            return held_by(remark), HELD
        case "resume":
            return e.Resumed(settings=run.settings, flags=run.flags, passes_gate=True), "Resuming."
    held = e.Held(reason=f"{remark.by} gave an unknown command", said_at=remark.at)
    return held, f"That is not a command. {_USAGE} {HELD}"


def held_by(remark: Remark) -> e.Held:
    return e.Held(reason=f"{remark.by} objected", said_at=remark.at)


def _block(run: Run) -> e.StoryBlocked | None:
    """Only one that the person has been shown."""
    is_shown = run.shown and run.shown.gate == "blocked" and not run.stopping
    return run.stories.block if run.stories and is_shown else None


def _resolve(run: Run, remark: Remark) -> tuple[e.Event, str]:
    if not (block := _block(run)):
        raise InputError("No story is blocked, so there is nothing to resolve.")
    answer = f"Story {block.story.id} is re-armed." if block.story else "The stories are read again."
    return e.Resolved(by=remark.by, note=remark.text.strip()), answer


def _approve(run: Run, remark: Remark) -> tuple[e.Event, str]:
    gate, head, task = run.shown and run.shown.gate, run.head, run.unit.task
    if run.stopping:
        raise InputError("The run has failed, so there is nothing to approve. Resume it first.")
    if any(other.kind == "comment" for other in run.inbox.values()) and run.unit.cap:
        raise InputError("A comment is still unread, because the budget is spent. Use `resume`, then approve again.")
    if gate == "ticket" and not remark.means_head:
        return e.EditSettled(by=remark.by, is_accepted=True), "The edited ticket is accepted."
    if gate == "plan" and not remark.means_head:
        return e.PlanAccepted(by=remark.by), "The plan is approved, with its recommended answers."
    if gate == "checkpoint" and not remark.means_head:
        return e.CheckpointPassed(by=remark.by), "The checkpoint is passed."
    if gate == "blocked":
        raise InputError("The run is blocked, and an approval skips no story. Continue it with `resolve`.")
    if gate == "question":
        raise InputError("The run waits for an answer to its question, not for an approval. Give one with `reply`.")
    if not head or run.edit or run.unit.planning.is_owed or (task and task.kind == "story"):
        raise InputError("There is nothing to approve yet.")
    # The issue's own posts go on inviting an approval of their gate after it is passed.
    if remark.number and remark.number == run.ticket.number and not remark.commit:
        raise InputError("Nothing on this issue waits for approval. Approve the change on its pull request.")

    now_at = f"the head is now {head.commit[:7]}"
    if remark.commit and not head.commit.startswith(remark.commit):
        raise InputError(
            f"That approval was for {remark.commit[:7]}, but {now_at}. Approve again once you have seen it."
        )
    # The forge gives times in whole seconds.
    if not remark.commit and remark.at < int(head.seen_at):
        raise InputError(f"The branch moved around the time of that approval; {now_at}. Approve again if you mean it.")
    if run.hold and remark.at <= run.hold.said_at:
        raise InputError(f"Since that approval, {run.hold.reason}. Approve again once that is settled.")
    if gate == "checkpoint":
        return e.CheckpointPassed(by=remark.by), "The checkpoint is passed."
    is_between = run.stories and run.stories.is_between
    if is_between or run.unit.is_undelivered or run.has_unpushed_work or (task and task.instructions):
        raise InputError("More changes are on their way. Approve again once you have seen them.")
    story = run.unit.story if run.has_stories_left else None
    extent = f" as story {story.id}. The run goes on with any stories that remain" if story else ""
    approved = e.Approved(by=remark.by, commit=head.commit, remark=remark.id if remark.number else None)
    return approved, f"{head.commit[:7]} is approved{extent}."
