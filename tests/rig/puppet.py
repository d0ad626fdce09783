"""A `command` agent whose every call is answered by a function in the test.

    agent.implement = [writes({"app.py": "wrong"}), writes({"app.py": "fixed"})]    # one step a call; the last repeats
    agent.review = [finds("high", "Off by one", unless="fixed")]

A step is an answer, or a function of the `Call` that returns one. It runs while the agent's process waits, so it can
also act as a person, or kill Undraft. Instead of an answer it may return `Exits(code)` or `HANGS`.
"""

import json
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_PROGRAM = """
import json, os, socket, sys, time
call = json.dumps({"prompt": sys.stdin.read(), "folder": os.getcwd(), "env": dict(os.environ)}).encode()
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
    server.sendall(b"POST / HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%s" % (len(call), call))
    reply = json.loads(server.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])
os.system(reply["shell"]) if reply["shell"] else None
print(reply["stdout"], flush=True)
time.sleep(600) if reply["code"] is None else sys.exit(reply["code"])
"""


@dataclass(frozen=True)
class Exits:
    code: int | None
    stdout: str = "working"


HANGS = Exits(None)
DONE = {"status": "done", "summary": "Fixed the total."}
UNCHANGED = {"status": "unchanged", "summary": "Nothing to change."}
NO_FINDINGS = {"findings": []}


@dataclass
class Call:
    prompt: str
    folder: Path
    env: dict[str, str]
    shell: str = ""
    """Set by a step, to have the agent's own process run it."""

    @property
    def role(self):
        return self.env["UNDRAFT_ROLE"]

    def write(self, files):
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(content)

    def git(self, *args):
        identity = ["-c", "user.name=agent", "-c", "user.email=agent@example.invalid"]
        done = subprocess.run(["git", *identity, *args], cwd=self.folder, env=self.env, capture_output=True, text=True)
        return done.stdout.strip()


def writes(files, then=DONE):
    def step(call):
        call.write(files)
        return then(call) if callable(then) else then

    return step


def finds(severity, body, *, unless="\0"):
    """A finding on the first line of app.py, for as long as that file lacks `unless`."""
    finding = {"path": "app.py", "line": 1, "severity": severity, "body": body}
    return lambda call: NO_FINDINGS if unless in (call.folder / "app.py").read_text() else {"findings": [finding]}


def answering(status, answer=DONE):
    """An implementer's answer that says the same of every finding in its prompt."""

    def step(call):
        findings = re.findall(r"^Finding (\S+) ", call.prompt, re.MULTILINE)
        return answer | {"answers": [{"finding": one, "status": status, "reason": "See the code."} for one in findings]}

    return step


class Puppet:
    def __init__(self):
        self.implement = [writes({"app.py": "fixed\n"})]
        self.review = [NO_FINDINGS]
        self.judge = None
        """By default the judge says what the latest reviewer said."""
        self.plan = self.critique = self.triage = self.story = [Exits(70, "no step is scripted for this role")]
        self.calls, self.errors, self._lock = [], [], threading.Lock()
        puppet = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = puppet._answer(Call(sent["prompt"], Path(sent["folder"]), sent["env"]))
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(reply).encode())

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # Tests kill the other end on purpose.
        self.command = [sys._base_executable, "-IS", "-c", _PROGRAM, str(self._server.server_port)]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]

    @property
    def roles(self):
        return [call.role for call in self.calls]

    def prompts(self, role="implement"):
        return [call.prompt for call in self.calls if call.role == role]

    def _answer(self, call):
        with self._lock:
            turn = self.roles.count(call.role)
            self.calls.append(call)
        steps = getattr(self, call.role) or self.review[-1:]
        answer = steps[min(turn, len(steps) - 1)]
        try:
            answer = answer(call) if callable(answer) else answer
        except Exception as error:
            self.errors.append(error)
            answer = Exits(71)
        ending = answer if isinstance(answer, Exits) else Exits(0, json.dumps(answer))
        return {"stdout": ending.stdout, "code": ending.code, "shell": call.shell}
