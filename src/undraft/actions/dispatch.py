"""Handing a story to the agent, and believing only its file and git."""

from contextlib import suppress

from undraft.actions.ask import ask
from undraft.actions.context import Context, RunFailedError
from undraft.actions.proof import shows_work
from undraft.actions.stories import (
    blocked,
    enter_workspace,
    pausing_on_bad_files,
    push_commits,
    read_schedule,
    scrubbed,
    today,
)
from undraft.agents.call import AgentCall
from undraft.prompts import fence, render
from undraft.rules import events as e
from undraft.rules.answers import Work
from undraft.rules.calls import CallResult
from undraft.rules.errors import InputError
from undraft.rules.stories.dispatch import environment, skill_prompt
from undraft.rules.stories.schedule import Schedule, Standing
from undraft.rules.text import clip, defuse, one_line
from undraft.workspace.spec_edits import read_spec

_LONGEST_PLAN = 100_000


async def dispatch(context: Context) -> None:
    run, key = context.run, f"story/{context.run.step}"
    if key in run.results and not context.workspace.exists:
        return context.journal.append(e.WorkLost())
    await enter_workspace(context)
    standing = _standing(context)
    if key not in run.results:
        await refuse_shortcuts(context)
        if event := await _instead_of_a_call(context, standing):
            return context.journal.append(event)
        await _reopen(context, standing)
    env = environment(context.stories.spec, halts=run.unit.planning.is_owed)
    result = await ask(context, key, AgentCall("story", _prompt(context, standing), Work, context.confinement, env=env))
    return context.journal.append(await _take(context, result))


def _standing(context: Context) -> Standing:
    story, schedule = context.run.unit.story, read_schedule(context)
    assert story
    return schedule.owed(story)


async def refuse_shortcuts(context: Context) -> None:
    """Only a person may add or drop a story, or drop a pause. Their edits are pushed, so the rest is the agent's."""
    run, spec = context.run, context.stories.spec
    assert run.unit.story
    pushed = await read_spec(context.mirror, run.workspace_tip or run.unit.baseline, spec)
    try:
        before = Schedule(spec, pushed)
    except InputError:
        return  # There is nothing to compare with.
    terms = (before, run.unit.story, run.settings.build.plan)
    found = list(read_schedule(context).shortcuts(*terms))
    if found and run.unit.task and run.unit.task.kind == "conflict":
        # What merging the base brings is people's doing too.
        with suppress(InputError):
            on_base = Schedule(spec, await read_spec(context.mirror, context.mirror.last_tip(run.base), spec))
            found = sorted(set(found).difference(on_base.shortcuts(*terms)))
    if shortcuts := one_line("; ".join(found), 600):
        raise InputError(
            f"while on story {run.unit.story.id}, the agent changed the schedule: {shortcuts}. "
            "Undo that in the workspace, or leave it to accept it"
        )


async def note_shortcuts(context: Context) -> None:
    """Before the work of a call that was cut short is pushed, and so would pass for a person's."""
    run = context.run
    if run.unit.story and run.has_unpushed_work and not context.stories.block and context.workspace.exists:
        with pausing_on_bad_files(context):
            await refuse_shortcuts(context)


async def _instead_of_a_call(context: Context, standing: Standing) -> e.Event | None:
    """The file may show that a person, or a call that a crash cut short, has got there already."""
    run, unit = context.run, context.run.unit
    if (story := scrubbed(context, standing.story)) != unit.story:
        return e.StoryRevised(story=story)
    if standing.obstacle:
        return blocked(context, standing)
    # A board may start a story again whose old file says done. That file is no plan for this time.
    is_planned = standing.is_planned and (standing.status != "done" or bool(unit.calls))
    if unit.planning.is_owed:
        is_first = not unit.planning.plan and not unit.planning.notes
        return await _halt(context, standing) if is_first and is_planned else None
    if run.plan_mode != "none" and not is_planned:
        return e.PlanOwed(story=story.id)
    if standing.status == "done" and not _has_news(context, standing) and await _has_worked(context):
        return await _finish(context, standing, Work(status="done", summary="The story's file says that it is done."))
    return None


def _has_news(context: Context, standing: Standing) -> bool:
    """A person has said something, or edited the plan of an agent that had already gone on to code."""
    unit = context.run.unit
    shown = [event.plan for event in context.run.events if isinstance(event, e.PlanHalt)]
    return bool(unit.instructions) or (unit.has_run_ahead and _plan(context, standing) != shown[-1])


async def _reopen(context: Context, standing: Standing) -> None:
    """The status routes the skill, and a `done` from before the call must not pass for its result.

    The skill also wants a clean tree.
    """
    halts, contents = context.run.unit.planning.is_owed, {}
    if standing.file and (standing.is_planned if halts else standing.status == "done"):
        contents[standing.file.path] = standing.file.reopened("draft" if halts else "in-progress")
    await context.workspace.commit_files(contents, f"Go on with story {standing.story.id}")


def _prompt(context: Context, standing: Standing) -> str:
    run, unit, spec, story = context.run, context.run.unit, context.stories.spec, standing.story
    planning = unit.planning
    objections = "\n".join(planning.critique.objections) if planning.critique else ""
    notes = [
        *(f"From a maintainer:\n\n{fence(text, 'markdown')}" for text in (*unit.instructions, *planning.notes)),
        *([f"A critic objects to the plan:\n\n{fence(objections)}"] if objections else []),
        *(f"The last attempt did not count:\n\n{fence(reason)}" for reason in unit.rejections[-1:]),
    ]
    if spec.skill:
        return skill_prompt(spec, scrubbed(context, story), halts=planning.is_owed, notes=notes)
    return render(
        "story",
        branch=run.branch,
        spec=spec,
        story=scrubbed(context, story),
        file=standing.file,
        halts=planning.is_owed,
        notes=notes,
        ci_commands=run.settings.ci.commands,
    )


async def _take(context: Context, result: CallResult) -> e.Event:
    await refuse_shortcuts(context)
    spec, halts, standing = context.stories.spec, context.run.unit.planning.is_owed, _standing(context)
    story, work = standing.story, Work.model_validate(result.answer) if result.answer else None
    if standing.obstacle:
        return blocked(context, standing)
    if not work and result.outcome != "invalid":
        raise RunFailedError(result.reason)
    if halts and standing.is_planned:
        return await _halt(context, standing)
    if standing.status != "done" and work and work.status == "needs_clarification":
        return e.QuestionAsked(question=work.summary)
    # A board's story need not have a file.
    if not standing.file and (halts or not spec.is_sprint or not work):
        return e.AttemptRejected(reason=f"the agent wrote no file {spec.file_pattern(story)}")
    if standing.file and standing.status != "done":
        wanted = "ready-for-dev" if halts else "done"
        return e.AttemptRejected(reason=f"{standing.file.path} has the status {standing.status}, not {wanted}")
    if not await _has_worked(context):
        return e.AttemptRejected(reason="no proof of work: nothing changed but the stories' own files")
    return await _finish(context, standing, work or Work(status="done", summary=story.title))


async def _has_worked(context: Context) -> bool:
    unit, workspace = context.run.unit, context.workspace
    assert unit.story and unit.baseline
    await workspace.commit_all(defuse(one_line(f"Story {unit.story.id}: {unit.story.title}", 72)))
    return await shows_work(context, workspace.changed_paths, context.run.workspace_tip or unit.baseline)


async def _halt(context: Context, standing: Standing) -> e.PlanHalt:
    story = standing.story
    await context.workspace.commit_files(_story_file(context, standing), f"Plan story {story.id}")
    has_run_ahead = standing.status != "ready-for-dev" or await _has_worked(context)
    await push_commits(context)
    return e.PlanHalt(story=story.id, plan=_plan(context, standing), has_run_ahead=has_run_ahead)


def _plan(context: Context, standing: Standing) -> str:
    assert standing.file
    return clip(context.scrubber(f"`{standing.file.path}`\n\n{standing.file.body}"), _LONGEST_PLAN)


async def _finish(context: Context, standing: Standing, work: Work) -> e.Implemented:
    """The board moves now, since a commit after CI would void the verdict."""
    contents = _story_file(context, standing)
    if board := read_schedule(context).board:
        contents[context.stories.spec.path] = board.advanced(standing.story, "done", today(context))
    await context.workspace.commit_files(contents, f"Mark story {standing.story.id} done")
    return e.Implemented(work=work.model_copy(update={"status": "done", "answers": ()}))


def _story_file(context: Context, standing: Standing) -> dict[str, bytes | None]:
    """Committed by name, in case git ignores it: on the branch it is the story's only record."""
    return {standing.file.path: context.workspace.read(standing.file.path)} if standing.file else {}
