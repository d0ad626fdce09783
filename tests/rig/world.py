"""A user's machine: a checkout, a forge, a puppet agent, and the installed `undraft` command.

The repository has one file, app.py. CI passes once it holds the word "fixed", which the agent writes by default.

    done = world.run()                               # `undraft run TICKET`; or world.undraft("show", "--json")
    assert done.returncode == 0 and not world.is_draft
    world.configure(build={"max_revisions": 1})      # merged into the user's config.toml
    running = world.spawn("run", world.ticket); ...; done = world.finish(running)
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import tomlkit

from tests.rig.github.checks import PASS, ci_of
from tests.rig.puppet import Puppet
from undraft.forges.local.document import Document
from undraft.rules.layers import merge
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.store.tables import local_pulls

UNDRAFT = str(Path(sys.executable).with_name("undraft"))
FILES = {"app.py": "broken\n", "README.md": "A shop.\n"}
TITLE, BODY = "Totals are wrong", "Make the total add up."
FAILURE = "FAILED test_total: expected 3, got 2"
PATIENCE = 90


def until(condition, seconds=PATIENCE):
    """Waits for another process."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


class World:
    forge: str
    ticket: str
    branch: str
    checkout: Path
    wrapper: tuple[str, ...] = ()
    """A command that `undraft` is run under."""

    def __init__(self, folder: Path, agent: Puppet):
        self.folder, self.agent, self.home = folder, agent, folder / "undraft"
        self.home.mkdir(parents=True)
        (folder / "home").mkdir(exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "UNDRAFT_HOME": str(self.home)}
        self.config, self.spawned = {}, []
        self.configure(agent={"name": "command", "command": agent.command, "sandbox": "none"})

    def close(self):
        for process in self.spawned:
            process.kill()
            process.wait()

    def configure(self, **sections):
        self.config = merge(self.config, sections)
        (self.home / "config.toml").write_text(tomlkit.dumps(self.config))

    def spawn(self, *args, cwd=None, program=(UNDRAFT,)):
        """Its output goes to files, so that a full pipe never holds it up."""
        output = self.folder / f"output-{len(self.spawned)}"
        with output.with_suffix(".out").open("w") as stdout, output.with_suffix(".err").open("w") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            command = [*self.wrapper, *program, *args]
            process = subprocess.Popen(command, cwd=cwd or self.checkout, env=self.env, **streams)
        process.said = output.with_suffix(".err").read_text
        process.printed = output.with_suffix(".out").read_text
        self.spawned.append(process)
        return process

    def finish(self, process):
        code = process.wait(PATIENCE)
        print(f"$ undraft {process.args[1:]!a}\n{process.said()}exit {code}")
        assert "Traceback" not in process.said() and "a bug in Undraft" not in process.said(), self._tracebacks()
        return subprocess.CompletedProcess(process.args, code, process.printed(), process.said())

    def undraft(self, *args, cwd=None):
        return self.finish(self.spawn(*args, cwd=cwd))

    def run(self, *args):
        return self.undraft("run", self.ticket, *args)

    def show(self, *args):
        return json.loads(self.undraft("show", "--json", *args).stdout)

    def git(self, *args, cwd=None):
        identity = ["-c", "user.name=person", "-c", "user.email=person@example.invalid"]
        options = {"cwd": cwd or self.checkout, "env": self.env, "capture_output": True, "text": True, "check": True}
        return subprocess.run(["git", *identity, *args], **options).stdout.strip()

    @property
    def store(self):
        return Store.open(Home(self.home / "config.toml", self.home))

    @property
    def workspaces(self):
        return list(self.home.glob("workspaces/*"))

    def tip(self, branch=None):
        return self.forge_git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch or self.branch}") or None

    def files(self):
        return self.forge_git("ls-tree", "-r", "--name-only", self.branch).splitlines()

    def read(self, path):
        return self.forge_git("show", f"{self.branch}:{path}")

    def messages(self):
        """Of the branch's own commits, newest first."""
        return self.forge_git("log", "-z", "--format=%B", f"main..{self.branch}").strip("\0\n").split("\0")

    def _tracebacks(self):
        return "".join(log.read_text() for log in self.home.glob("logs/*/bug.log"))


class GitHubWorld(World):
    forge, ticket, branch = "github", "1", "undraft/issue-1"

    def __init__(self, folder, agent, github):
        super().__init__(folder, agent)
        self.github, self.repo = github, github.create_repo("acme/shop", FILES)
        self.ci = ci_of(self.repo)
        self.test = lambda files, attempt: PASS if "fixed" in files["app.py"] else FAILURE
        self.workflow = self.ci.workflow(test=lambda files, attempt: self.test(files, attempt))
        self.checkout, self.issue = self.repo.clone(folder / "my shop"), self.repo.open_issue(TITLE, BODY)
        self.env |= github.env()

    @property
    def pulls(self):
        return self.repo.pulls

    @property
    def pull(self):
        [pull] = self.pulls
        return pull

    @property
    def url(self):
        return self.pull.url

    @property
    def is_draft(self):
        return self.pull.is_draft

    @property
    def reviews(self):
        return self.pull.reviews

    @property
    def status_comment(self):
        [body] = [comment.body for comment in self.pull.comments if "### Undraft" in comment.body]
        return body

    def forge_git(self, *args):
        return self.repo.git(*args)

    def push(self, files, branch=None):
        """A person's commit. A new branch starts from main."""
        return self.repo.commit(branch or self.branch, files)

    def merge(self):
        self.pull.set_draft(False)
        self.pull.merge()


class LocalWorld(World):
    forge, ticket, branch, url = "local", "../totals.md", "undraft/totals", "undraft/totals"

    def __init__(self, folder, agent):
        super().__init__(folder, agent)
        self.checkout = folder / "my shop"
        self.checkout.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.push(FILES, "main")
        (folder / "totals.md").write_text(f"# {TITLE}\n\n{BODY}\n")
        self.configure(ci={"commands": [f"grep -q fixed app.py || {{ echo '{FAILURE}'; exit 1; }}"]})

    @property
    def documents(self):
        return [Document.model_validate_json(row.document) for row in self.store.read(local_pulls.select())]

    @property
    def pulls(self):
        return [document.pull for document in self.documents]

    @property
    def is_draft(self):
        [pull] = self.pulls
        return pull.is_draft

    @property
    def reviews(self):
        [document] = self.documents
        return document.reviews

    @property
    def status_comment(self):
        [document] = self.documents
        [comment] = document.comments
        return comment.body

    def forge_git(self, *args):
        return self.git(*args)

    def push(self, files, branch=None):
        branch, tree = branch or self.branch, self.checkout
        if branch != "main":
            tree = self.folder / "elsewhere"
            self.git("worktree", "add", *([str(tree), branch] if self.tip(branch) else ["-b", branch, str(tree)]))
        for path, content in files.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_text(content)
        self.git("add", "--", *files, cwd=tree)
        self.git("commit", "--message=A person's commit", cwd=tree)
        if branch != "main":
            self.git("worktree", "remove", str(tree))
        return self.tip(branch)

    def merge(self):
        self.git("merge", self.branch)
