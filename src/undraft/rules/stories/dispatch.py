"""How a story is handed to BMAD's skill. The skill parses these words, so they are exact."""

from collections.abc import Sequence

from undraft.rules.stories.spec import Spec, Story

SKILLS = ("bmad-build-auto", "bmad-dev-auto")
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
SKILL_ABILITY = "folder+id dispatch"


def skill_prompt(spec: Spec, story: Story, *, halts: bool, notes: Sequence[str] = ()) -> str:
    assert spec.skill
    target = story.id if spec.is_sprint else f"Spec folder: {spec.path}. Story id: {story.id}."
    command = f"/{spec.skill.name} {target}{' Halt after planning.' if halts else ''}"
    return "\n\n".join(["\n".join(filter(None, [command, story.invoke_dev_with])), *notes])


def environment(spec: Spec, *, halts: bool) -> dict[str, str]:
    folder = {} if spec.is_sprint else {"BMAD_LOOP_SPEC_FOLDER": spec.path}
    return folder | ({"BMAD_LOOP_PLAN_HALT": "1"} if halts else {})
