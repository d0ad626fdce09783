"""Spec folders and boards for journeys, and an agent that keeps story files as BMAD's skill does."""

import re
from pathlib import Path

import yaml

from tests.rig.puppet import DONE

FOLDER = "specs/checkout"
BOARD = "plans/sprint-status.yaml"


def manifest(*stories):
    """Each story is an id, or a mapping that has one."""
    entries = [story if isinstance(story, dict) else {"id": story} for story in stories]
    return yaml.safe_dump(
        [{"title": f"Part {one['id']}", "description": f"Build part {one['id']}."} | one for one in entries]
    )


def story_file(status, condition=None, plan="Add the part."):
    result = f"\n## Auto Run Result\n\nStatus: {status}\nBlocking condition: {condition}\n" if condition else ""
    return f"---\ntitle: A part\nstatus: {status}\n---\n\n{plan}\n{result}"


def path_of(story, slug="part"):
    return f"plans/spec-{story}.md" if story.count("-") > 1 else f"{FOLDER}/stories/{story}-{slug}.md"


def save(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode())


def put_spec(world, *stories, files=None):
    """In the checkout, and not committed."""
    world.branch = "undraft/checkout"
    save(world.checkout, {f"{FOLDER}/stories.yaml": manifest(*stories), f"{FOLDER}/SPEC.md": "# A checkout\n"})
    save(world.checkout, files or {})


def run_spec(world, *args):
    return world.undraft("run", "--spec", FOLDER, *args)


def story_of(call):
    return re.search(r"Story id: (\S+)\.|\A/\S+ (\d\S+)", call.prompt).expand(r"\1\2")


def halts(call):
    return "Halt after planning." in call.prompt


def codes(call):
    call.write({"app.py": "fixed\n", f"part_{story_of(call)}.py": f"built = {story_of(call)!r}\n"})
    return DONE


def sets(status, condition=None, then=lambda call: DONE):
    def step(call):
        call.write({path_of(story_of(call)): story_file(status, condition)})
        return then(call)

    return step


def obeys(call):
    return (sets("ready-for-dev") if halts(call) else sets("done", then=codes))(call)


def legs(agent):
    return [story_of(call) + ("/plan" if halts(call) else "") for call in agent.calls if call.role == "story"]


def events(world):
    return [entry["event"] for entry in world.show()["timeline"]]


def workspace_in(done):
    return Path(re.search(r"The workspace is kept: (.*)", done.stderr)[1])
