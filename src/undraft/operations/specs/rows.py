"""What a person is shown of a schedule before it runs."""

from typing import Any

from undraft.rules.settings import Settings
from undraft.rules.stories.schedule import Schedule
from undraft.rules.stories.spec import Spec, Story
from undraft.rules.text import one_line


def schedule_rows(schedule: Schedule, spec: Spec, settings: Settings, finished: list[Story]) -> list[dict[str, Any]]:
    coming = list(schedule.remaining({story.id for story in finished}, finished[-1].epic if finished else None))
    order = {standing.story.id: number for number, standing in enumerate(coming, 1)}
    others = [schedule.standing(story) for story in schedule.in_scope() if story.id not in order]
    rows = []
    for standing in (*coming, *others):
        story, number = standing.story, order.get(standing.story.id)
        needs_plan = not standing.is_planned or standing.status == "done"
        checkpoints = {
            "plan": number and "human" in story.plan_mode(settings.build.plan) and needs_plan,
            "done": number and number < len(coming) and (story.done_checkpoint or spec.scope.step),
        }
        is_by_board = schedule.board and not standing.obstacle
        rows.append(
            {
                "order": number,
                "id": story.id,
                "title": story.title,
                "state": schedule.board.status(story.id) if schedule.board and is_by_board else standing.status,
                "spec_checkpoint": story.spec_checkpoint or "human" in settings.build.plan,
                "done_checkpoint": story.done_checkpoint or spec.scope.step,
                "pauses": [name for name, pauses in checkpoints.items() if pauses],
                "obstacle": standing.obstacle if number else None,
                "is_passed_over": bool(schedule.board and schedule.board.status(story.id) in ("in-progress", "review")),
            }
        )
    return rows


def note_passed_over(rows: list[dict[str, Any]]) -> list[str]:
    keys = ", ".join(row["id"] for row in rows if row["is_passed_over"])
    return [f"Passed over, since they are in progress or in review: {one_line(keys, 400)}."] if keys else []


def spell_skill(spec: Spec, settings: Settings) -> str:
    if spec.skill:
        copied = " What git lacks of it is copied into the workspace, and never committed." if spec.skill.copies else ""
        return f"Stories go to the project's skill {spec.skill.name}.{copied}"
    why = 'stories.skill is "none"' if settings.stories.skill else "No BMAD skill is installed"
    return f"{why}, so stories get Undraft's own prompt."
