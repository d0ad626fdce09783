"""What happens between stories: taking in a person's edits, re-arming a blocked story, and picking the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path

from undraft.actions.context import Context
from undraft.actions.keep import push_work
from undraft.actions.prepare import prepare_workspace
from undraft.actions.status import post_status
from undraft.rules import events as e
from undraft.rules.errors import InputError
from undraft.rules.stories.schedule import Schedule, Standing
from undraft.rules.stories.spec import Story
from undraft.rules.text import defuse, one_line
from undraft.workspace.checkout import Checkout
from undraft.workspace.spec_edits import Tree, find_edits, keep, merge_edits, recall, refuse_stranded_edits
from undraft.workspace.workspace import BranchMovedError

_PERSONS_EDITS = "Keep what was changed in the workspace"


@contextmanager
def pausing_on_bad_files(context: Context) -> Iterator[None]:
    """A file that a person must mend pauses the run."""
    try:
        yield
    except InputError as error:
        context.journal.append(e.StoryBlocked(reason=context.scrubber(str(error))))
    except BranchMovedError:
        pass  # The run goes round, and takes the person's commit in.


async def take_in(context: Context) -> None:
    run, spec, workspace = context.run, context.stories.spec, context.workspace
    if not workspace.exists and run.has_unpushed_work and run.unit.is_undelivered:
        return context.journal.append(e.WorkLost())
    known, conflicts = run.unit.conflicts, await prepare_workspace(context)
    _refuse_conflicts(context, await workspace.conflict_markers(known) if tuple(conflicts) == known else conflicts)
    await workspace.commit_all(_PERSONS_EDITS)

    checkout, seen = run.place.checkout, recall(context.logs, context.stories.seen)
    if checkout and spec.checkout_branch != run.branch:
        await refuse_stranded_edits(Checkout(Path(checkout)), spec, run.branch)
    edits = await find_edits(Checkout(Path(checkout)), spec, context.mirror, seen) if checkout else {}
    contents, conflicts = await merge_edits(edits, Tree(workspace.tree))
    if conflicts:
        raise InputError(
            f"your checkout's edits to {', '.join(conflicts)} conflict with the branch. "
            "Make the checkout's copy and the workspace's the same"
        )
    if contents:
        await workspace.commit_files(contents, defuse(f"Take in {spec.folder or spec.path} from the checkout"))
    await push_commits(context)
    digests = {path: keep(context.logs, edit.after) for path, edit in edits.items()}
    adds = context.stories.is_complete and bool(_coming(context, read_schedule(context)))
    return context.journal.append(e.SpecTakenIn(seen=digests, changed=len(contents), adds_stories=adds))


async def pick(context: Context) -> None:
    run, stories = context.run, context.stories
    await enter_workspace(context)
    # A baseline must be on the forge, where reviews can see it.
    await context.workspace.commit_all(_PERSONS_EDITS)
    await push_commits(context)
    schedule, last = read_schedule(context), run.unit.story
    coming = _coming(context, schedule)
    validated = e.StoriesValidated(stories=len(schedule.stories), notes=tuple(map(context.scrubber, schedule.notes)))
    commit = await context.workspace.head()

    event: e.Event
    if not coming and not run.workspace_tip:
        event = e.Stopping(ending="cancelled", reason="no story is left to do")
    elif not coming:
        event = e.StoriesEnded(commit=commit)
    elif last and last.id != coming[0].story.id and _owes_checkpoint(context, schedule, last):
        event = e.CheckpointPause(reason=f"story {last.id} is done, and story {coming[0].story.id} is next")
    elif coming[0].obstacle:
        event = blocked(context, coming[0])
    else:
        is_alone = not stories.finished and not coming[1:]
        event = e.StoryPicked(story=scrubbed(context, coming[0].story), baseline=commit, is_alone=is_alone)
        await post_status(context, run.after(event))
    context.journal.append(validated, event)


async def rearm(context: Context) -> None:
    run, wanted, workspace = context.run, context.stories.to_rearm, context.workspace
    assert wanted
    await enter_workspace(context)
    schedule = read_schedule(context)
    for story in (story for story in schedule.stories if story.id == wanted.id):
        contents: dict[str, bytes | None] = {}
        files = schedule.files_of(story)
        for sentinel in (file for file in files if schedule.is_sentinel(story, file)):
            copy = context.logs / "sentinels" / f"{run.step}-{Path(sentinel.path).name}"
            copy.parent.mkdir(exist_ok=True)
            copy.write_text(context.scrubber(sentinel.text), encoding="utf-8")
            condition = context.scrubber(one_line(sentinel.condition, 600))
            context.journal.append(e.SentinelCleared(path=sentinel.path, condition=condition, kept_at=str(copy)))
            contents[sentinel.path] = None
        if len(others := [file for file in files if file.path not in contents]) == 1 and others[0].is_stuck:
            contents[others[0].path] = others[0].reopened("draft" if _owes_plan(context, story) else "ready-for-dev")
        if schedule.board:
            contents[context.stories.spec.path] = schedule.board.advanced(story, "ready-for-dev", today(context))
        await workspace.commit_files(contents, f"Re-arm story {story.id}")
    context.journal.append(e.StoryRearmed(story=wanted.id))


async def enter_workspace(context: Context) -> None:
    _refuse_conflicts(context, await prepare_workspace(context))


async def push_commits(context: Context) -> None:
    run = context.run
    if await context.workspace.head() != (run.workspace_tip or run.unit.baseline):
        await push_work(context)


def read_schedule(context: Context) -> Schedule:
    return Schedule(context.stories.spec, Tree(context.workspace.tree))


def blocked(context: Context, standing: Standing) -> e.StoryBlocked:
    return e.StoryBlocked(story=scrubbed(context, standing.story), reason=context.scrubber(standing.obstacle or ""))


def scrubbed(context: Context, story: Story) -> Story:
    texts = ("title", "description", "invoke_dev_with")
    return story.model_copy(update={name: context.scrubber(getattr(story, name)) for name in texts})


def today(context: Context) -> datetime:
    return datetime.fromtimestamp(context.now()).astimezone()


def _coming(context: Context, schedule: Schedule) -> list[Standing]:
    """The next two at most."""
    finished, last = {story.id for story in context.stories.finished}, context.run.unit.story
    if undone := schedule.undone(finished):
        return [undone]
    return list(islice(schedule.remaining(finished, last.epic if last else None), 2))


def _refuse_conflicts(context: Context, paths: list[str]) -> None:
    if paths:
        raise InputError(
            f"new commits on {context.run.branch} conflict with the workspace in {', '.join(paths)}. "
            "Resolve the conflict in the workspace"
        )


def _owes_checkpoint(context: Context, schedule: Schedule, last: Story) -> bool:
    now = next((story for story in schedule.stories if story.id == last.id), last)
    return (now.done_checkpoint or context.stories.spec.scope.step) and not context.run.unit.has_passed_checkpoint


def _owes_plan(context: Context, story: Story) -> bool:
    """Re-arming must not pass a plan that nobody has approved."""
    if context.stories.is_between:
        return story.plan_mode(context.run.settings.build.plan) != "none"
    unit = context.run.unit
    return unit.planning.is_owed or (not unit.calls and context.run.plan_mode != "none")
