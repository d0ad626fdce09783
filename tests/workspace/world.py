"""A user's repository, its mirror and a workspace, all real."""

import asyncio
import os
import subprocess
from pathlib import Path

from undraft.rules.identity import Identity
from undraft.rules.secrets import Scrubber
from undraft.workspace.git import Remote
from undraft.workspace.mirror import Mirror
from undraft.workspace.workspace import Workspace

BRANCH = "undraft/fix"
AUTHOR = Identity(name='A "Test" Author', email="author@example.com")
HELD = "made-up-Held-value-9271"
KEY = "ghp_" + "a1B2" * 9
_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
USER = {f"GIT_{who}_{what}": "user@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
run = asyncio.run


def sh(folder: Path, script: str, **env: str) -> str:
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=_ENV | env, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode(errors="replace").strip()


class World:
    def __init__(self, folder: Path, prepare: str = "") -> None:
        self.folder = folder / "with spaces é"
        self.repo = self.folder / "my repo"
        self.repo.mkdir(parents=True)
        self.user(
            "git init -qb main; seq 20 > a.txt; echo b > b.txt; printf '.env\\n*.log\\n' > .gitignore\n"
            f"{prepare}\ngit add -A; git commit -qm first"
        )
        self.remote = Remote(str(self.repo))
        self.next_remotes: list[Remote] = []
        self.mirror = Mirror(self.folder / "mirror.git", self._remote, "forge.test")
        self.workspace = self.another("workspace")
        self.tree = self.workspace.tree

    async def _remote(self) -> Remote:
        return self.next_remotes.pop() if self.next_remotes else self.remote

    def another(self, name: str, identity: Identity | None = AUTHOR) -> Workspace:
        return Workspace(self.folder / name, self.mirror, BRANCH, identity)

    def tips(self) -> tuple[str | None, str]:
        tips = run(self.mirror.fetch(BRANCH, "main"))
        return tips[BRANCH], tips["main"]

    def create(self) -> "World":
        tip, self.base = self.tips()
        run(self.workspace.create(tip or self.base, "main"))
        return self

    def user(self, script: str) -> str:
        return sh(self.repo, script, **USER)

    def agent(self, script: str) -> str:
        return sh(self.tree, script)

    def push(self, released=()):
        tip, base = self.tips()
        return run(self.workspace.push(base=base, remote_tip=tip, scrubber=Scrubber([HELD]), released=released))

    def deliver(self, script: str = ":", released=()):
        self.agent(script)
        run(self.workspace.commit_all("Do the work"))
        return self.push(released)

    def push_as_a_person(self, script: str, branch: str = BRANCH) -> str:
        self.user(f"git switch -q {branch}; {script}; git add -A; git commit -qm theirs; git switch -q main")
        self.tips()
        return self.user(f"git rev-parse {branch}")

    def pushed(self, path: str) -> str:
        return self.user(f"git show '{BRANCH}:{path}'")

    def pushed_changes(self) -> list[str]:
        return self.user(f"git -c core.quotePath=false diff --no-renames --name-only main...{BRANCH}").splitlines()

    def forge_holds(self, text: str) -> bool:
        return text in self.user("git cat-file --batch-all-objects --batch | tr -d '\\0'")

    def keeps_only_copy(self) -> bool:
        return run(self.workspace.keeps_only_copy())
