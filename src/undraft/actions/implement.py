"""Calling the implementer, and believing only what git shows."""

from pathlib import Path

from undraft.actions.ask import ask
from undraft.actions.context import Context, RunFailedError
from undraft.actions.dispatch import refuse_shortcuts
from undraft.actions.prepare import prepare_workspace
from undraft.agents.call import AgentCall
from undraft.forges.local.ci import copy_log
from undraft.prompts import render
from undraft.rules import events as e
from undraft.rules.answers import Work
from undraft.rules.ci.excerpt import excerpt
from undraft.rules.ci.verdict import FailedCheck
from undraft.rules.errors import InputError
from undraft.rules.text import defuse, one_line

_MOST_LOGS = 20
_SUBJECTS = {
    "ci": "Fix CI",
    "review": "Answer the review",
    "conflict": "Resolve a conflict",
    "feedback": "Act on feedback",
}


async def implement(context: Context) -> None:
    run, task = context.run, context.run.unit.task
    assert task
    key = f"implement/{run.step}"
    if key in run.results and not context.workspace.exists:
        return context.journal.append(e.WorkLost())
    conflicts = await prepare_workspace(context, merge_base=task.kind == "conflict")
    if task.kind == "conflict" and not conflicts and not task.instructions:
        return context.journal.append(e.Implemented(work=Work(status="done", summary=f"Merged {run.base}.")))

    prompt = render(
        "implement",
        branch=run.branch,
        base=run.base,
        ticket=run.brief,
        plan=run.unit.planning.accepted,
        task=task,
        failed=[await _with_log(context, task, index, check) for index, check in enumerate(task.failed[:_MOST_LOGS])],
        conflicts=conflicts,
        withheld=[f"{file.path}: {file.reason}" for file in run.withheld],
        rejection=run.unit.rejections[-1] if run.unit.rejections else None,
        ci_commands=run.settings.ci.commands,
    )
    result = await ask(
        context, key, AgentCall("implement", prompt, Work, context.confinement, session=run.unit.session)
    )
    if run.unit.story:
        try:
            await refuse_shortcuts(context)
        except InputError as shortcut:
            return context.journal.append(e.StoryBlocked(reason=context.scrubber(str(shortcut))))
    if result.outcome == "invalid":
        return context.journal.append(e.AttemptRejected(reason=result.reason))
    if result.answer is None:
        raise RunFailedError(result.reason)
    return context.journal.append(await _take(context, task, Work.model_validate(result.answer)))


async def _take(context: Context, task: e.Task, work: Work) -> e.Event:
    run, workspace = context.run, context.workspace
    if work.status == "needs_clarification":
        return e.QuestionAsked(question=work.summary)
    if marked := await workspace.conflict_markers(run.unit.conflicts):
        return e.AttemptRejected(reason=f"conflict markers are left in {', '.join(marked)}")

    subject = run.ticket.title if task.kind == "ticket" else _SUBJECTS[task.kind]
    await workspace.commit_all(defuse(f"{one_line(subject, 72)}\n\n{work.summary}"))
    assert run.unit.baseline
    before = run.unit.baseline if task.kind == "ticket" else run.unit.task_began_on or run.unit.baseline
    if task.kind == "conflict" or await workspace.changed_paths(before):
        return e.Implemented(work=work)
    if task.kind == "ticket" and work.status == "unchanged":
        raise RunFailedError(f"no PR found: the agent changed nothing. It says: {one_line(work.summary)}")
    if work.status == "done" and not work.only_declines:
        prefix = "no PR found: " if task.kind == "ticket" else ""
        return e.AttemptRejected(reason=f"{prefix}the agent answered done, but git shows no change")
    return e.Implemented(work=work)


async def _with_log(context: Context, task: e.Task, index: int, check: FailedCheck) -> tuple[FailedCheck, Path]:
    log = context.handouts / f"ci-{index + 1}.log"
    if task.ran_here:
        copy_log(check, log)
    else:
        await context.forge.save_log(check, log)
    with log.open(errors="replace") as lines:
        return check.model_copy(update={"excerpt": context.scrubber(excerpt(lines))}), log
