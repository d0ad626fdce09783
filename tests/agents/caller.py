"""A fresh home, a workspace and an environment built from nothing, for calls made in the test's own process."""

import asyncio
import json
import os
import time
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.rig.programs import program
from undraft.agents.call import AgentCall, call_agent
from undraft.rules.answers import Work
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Confinement
from undraft.workspace.process import run_shell

LOGIN_TOKEN = "made-up-login-token-0123456789"
DONE_LINE = """echo '{"status": "done", "summary": "ok"}'"""


class Caller:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.home = folder / "home"
        self.store = self.home / ".local/share/undraft"
        self.tree, self.scratch = self.store / "workspaces/a/tree", self.store / "workspaces/a/scratch"
        self.tree.mkdir(parents=True)
        self.scrubber = Scrubber()
        self.log_file = folder / "call.log"
        self.use_environment({"HOME": str(self.home), "PATH": os.environ["PATH"], "CI": os.environ.get("CI", "")})

    def use_environment(self, env):
        for name in set(os.environ) - {"CI", "PYTEST_CURRENT_TEST"}:
            self._monkeypatch.delenv(name)
        self.export(**env)

    def export(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)

    def confinement(self, read_only=False, **settings):
        if settings.get("sandbox") != "none":
            program("bwrap")
        chosen = AgentSettings(**{"timeout": "60s"} | settings)
        return Confinement(chosen, self.tree, self.scratch, hidden=(self.store,), read_only=read_only)

    def calling(self, name, prompt="Fix it.", *, role="implement", session=None, options=None, **settings):
        call = AgentCall(role, prompt, Work, self.confinement(name=name, **settings), session=session)
        return call_agent(call, log=self.log_file, scrubber=self.scrubber, **options or {})

    def call(self, *arguments, **keywords):
        return asyncio.run(self.calling(*arguments, **keywords))

    def command(self, script, *arguments, **keywords):
        return self.call("command", *arguments, command=("sh", "-c", script), **keywords)

    def shell(self, command, timeout=60, **settings):
        """The exit code and the output."""
        self.log_file.unlink(missing_ok=True)
        running = run_shell(
            command, self.confinement(**settings), log=self.log_file, timeout=timeout, scrubber=self.scrubber
        )
        return asyncio.run(running), self.log

    @property
    def log(self):
        return self.log_file.read_text()


@pytest.fixture
def caller(tmp_path, monkeypatch):
    return Caller(tmp_path, monkeypatch)


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def log_in(home, vendor):
    """Stores a made-up login, as the CLI itself would."""
    if vendor == "codex":
        return write(home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": LOGIN_TOKEN}), 0o600)
    login = {
        "accessToken": LOGIN_TOKEN,
        "refreshToken": "made-up-refresh-token-0123456789",
        "expiresAt": int(time.time() + 10**6) * 1000,
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max",
    }
    return write(home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": login}), 0o600)


class Sleep:
    """A `sleep` command that can be told from every other."""

    def __init__(self):
        self._seconds = f"120.{uuid.uuid4().int % 10**12}"

    def __str__(self):
        return f"sleep {self._seconds}"

    @property
    def running(self):
        count = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                count += process.cmdline() == ["sleep", self._seconds]
        return count


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
