"""Writes formats/N.sql: a store of today's format, with runs in every state that a later release must carry on."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.rig.puppet import Exits, finds, writes
from tests.rig.world import until
from tests.rig.worlds import new_world
from undraft.store.tables import FORMAT

FORMATS = Path(__file__).with_name("formats")
PLACEHOLDER, AGENT = "/sample", "AGENT_COMMAND"
PLAN = {"plan": "Fix app.py.", "criteria": ["It is fixed"]}
MANIFEST = (
    '- {id: "1", title: One, description: First, done_checkpoint: true}\n- {id: "2", title: Two, description: Next}\n'
)


def tell_story(call):
    story = re.search(r"Story id: (\w+)", call.prompt)[1]
    return writes({"app.py": f"fixed {story}\n", f"spec/stories/{story}-story.md": "---\nstatus: done\n---\n"})(call)


def make_runs(world):
    agent = world.agent
    world.push({"spec/SPEC.md": "# Spec\n", "spec/stories.yaml": MANIFEST}, "main")
    agent.plan, agent.story, agent.review = [PLAN], [tell_story], [finds("low", "Could be clearer")]
    world.undraft("run", "-m", "ready")
    world.undraft("run", "-m", "planned", "--plan", "human")
    world.undraft("run", "--spec", "spec")
    question = {"status": "needs_clarification", "summary": "Which currency?"}
    for name, answer in {"asking": question, "failed": Exits(1)}.items():
        agent.implement = [writes({"half.py": "begun\n"}, answer)]
        world.undraft("run", "-m", name)
    agent.implement = [writes({"app.py": "fixed\n"})]
    world.configure(ci={"commands": ["sleep 5"]})
    running = world.spawn("run", "-m", "waiting")
    until(lambda: "Delivered" in running.said())
    running.kill()
    world.finish(running)


def main():
    with new_world("local") as world:
        make_runs(world)
        with closing(sqlite3.connect(world.home / "undraft.db")) as database:
            database.execute("UPDATE runs SET holder = 'gone 1 0 0', held_until = 0 WHERE holder IS NOT NULL")
            database.execute("UPDATE events SET data = json_replace(data, '$.settings.agent.command', ?)", [AGENT])
            dump = "\n".join(database.iterdump()).replace(str(world.folder), PLACEHOLDER)
        history = world.git("fast-export", "--all")
        (FORMATS / f"{FORMAT}.sql").write_text(f"{dump}\n")
        (FORMATS / f"{FORMAT}.fast-export").write_text(history + "\n")


if __name__ == "__main__":
    main()
