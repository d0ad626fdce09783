"""How scheduling scales with a manifest's size: `python -m bench.stories`.

`pick` is what a run pays before each story at its worst: the manifest is validated, and every story but the last is
done, so every file is read. `dry run` is the whole installed command, on the same folder committed to a repository.
Fails if `pick` grows faster than linearly.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from undraft.rules.stories.schedule import Schedule
from undraft.rules.stories.spec import Spec
from undraft.workspace.spec_edits import Tree

SIZES = (1_000, 10_000)
ALLOWED_GROWTH = 2.5
"""Of the time for one story. Quadratic work would show as 10."""
SPEC = Spec(source="stories", path="spec")


def write_spec(root: Path, size: int) -> None:
    (root / SPEC.story_folder).mkdir(parents=True)
    entry = '- id: "{0}"\n  title: Part {0}\n  description: >-\n' + "    Build this part, and test it.\n" * 5
    (root / SPEC.listing).write_text("".join(map(entry.format, range(1, size + 1))))
    for number in range(1, size):
        (root / SPEC.story_path(f"{number}-part.md")).write_text("---\nstatus: done\n---\n" + "A step.\n" * 200)


def measure(folder: Path, size: int) -> tuple[float, float]:
    root = folder / "repository"
    write_spec(root, size)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "UNDRAFT_HOME": str(folder / "undraft")}

    def call(*argv: str) -> None:
        subprocess.run(argv, cwd=root, env=env, check=True, capture_output=True)

    def pick() -> None:
        assert next(Schedule(SPEC, Tree(root)).remaining()).story.id == str(size)

    def dry_run() -> None:
        call(sys.executable, "-m", "undraft", "run", "--spec", SPEC.path, "--dry-run")

    call("git", "init")
    call("git", "add", ".")
    call("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", "commit", "-m.")
    return min(timeit.repeat(pick, number=1, repeat=3)), min(timeit.repeat(dry_run, number=1, repeat=2))


def main() -> int:
    each = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            pick, dry_run = measure(Path(folder), size)
        print(f"{size:>6,} stories: pick {pick:.2f} s, dry run {dry_run:.2f} s")
        each.append(pick / size)
    return int(each[-1] > ALLOWED_GROWTH * each[0])


if __name__ == "__main__":
    sys.exit(main())
