"""A scripted model on loopback, which the real `claude` and `codex` programs talk to.

A script is a function from a `Request` to the steps of that agent call. Each time the program asks the model, the
script runs again and the next step is played; after the last step, the last one is repeated. Calls from both vendors
may run at once. To run the installed `undraft` with real agents:

    script = by_role(
        # One list of steps for each call in turn; the last is repeated. A script may stand in place of the lists.
        implement=[[Shell("echo wrong > a.txt"), DONE], [Shell("echo right > a.txt"), DONE]],
        review=[[Read("a.txt"), NO_FINDINGS]],
    )
    with loopback_only(), ModelServer(script) as model:   # start every other server inside, too
        env = model.environment(tmp_path / "home")        # HOME, PATH and made-up keys; built from nothing
        subprocess.run([undraft, "run", "ticket.md", "--agent", "codex"], env=env | {"UNDRAFT_HOME": ...})
        assert [call.role for call in model.calls] == ["implement", "review", "review"]

Undraft's config.toml needs nothing. `name = "claude"` under `[agent]` does what `--agent` does, and
`panel = [{ lens = "adversarial", agent = "claude" }, { lens = "edge-case", agent = "codex" }]` under `[review]` mixes
vendors. The `model` fixture of this module is such a server, inside `loopback_only`: set its `script`.

Steps: `Shell(command)`, `Read(path)`, `Tool(name, input)` (an MCP tool is `mcp__SERVER__TOOL`), `Answer(json)`,
`Prose(text)`, `Unauthorized()`, `UsageLimit(resets_at)`, `Overloaded()`, `Refuse(status, ...)` and `Hang()`. Reviewers
have no shell, and only reviewers have `Read` on Codex. A script can look at `request.role`, `.vendor`, `.prompt` and
`.results`. `model.requests` holds every request and `model.calls` the first of each call. `model.tokens` is the usage
that each reply reports; on Claude Code the default costs $0.006.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

import pytest

from tests.rig.model_network import loopback_only
from tests.rig.model_steps import (
    Answer,
    Hang,
    Overloaded,
    Prose,
    Read,
    Refuse,
    Request,
    Shell,
    Step,
    Tool,
    Unauthorized,
    UsageLimit,
)
from tests.rig.model_wire import VENDORS, Reply
from tests.rig.programs import program

__all__ = [
    "DONE",
    "KEY",
    "NO_FINDINGS",
    "Answer",
    "Hang",
    "ModelServer",
    "Overloaded",
    "Prose",
    "Read",
    "Refuse",
    "Request",
    "Script",
    "Shell",
    "Step",
    "Tool",
    "Unauthorized",
    "UsageLimit",
    "by_role",
    "loopback_only",
    "model",
]

Script = Callable[[Request], Sequence[Step]]
KEY = "made-up-model-key-0123456789"
DONE = Answer({"status": "done", "summary": "Did what the ticket asks."})
NO_FINDINGS = Answer({"findings": []})
_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def by_role(**roles: Script | Sequence[Sequence[Step]]) -> Script:
    """Reviews find nothing unless `review` is given."""
    plans = {"review": [[NO_FINDINGS]]} | roles
    turns: dict[str, dict[tuple[str, int], int]] = {role: {} for role in plans}
    lock = threading.Lock()

    def script(request: Request) -> Sequence[Step]:
        plan, seen = plans[request.role], turns[request.role]
        if callable(plan):
            return plan(request)
        with lock:
            turn = seen.setdefault((request.session, len(request.prompts)), len(seen))
        return plan[min(turn, len(plan) - 1)]

    return script


@pytest.fixture
def model() -> Iterator["ModelServer"]:
    with loopback_only(), ModelServer() as server:
        yield server


class ModelServer:
    def __init__(self, script: Script = lambda _: [Prose("No script was set.")]) -> None:
        self.script = script
        self.tokens = (1000, 100)
        self.cached_tokens = (0, 0)
        """Read and written."""
        self.requests: list[Request] = []
        self.hanging = threading.Event()
        """Set once a call has reached a `Hang`."""
        self._closed = threading.Event()
        self._script_error: Exception | None = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def calls(self) -> list[Request]:
        return [request for request in self.requests if request.step == 0]

    def environment(self, home: Path) -> dict[str, str]:
        """Prepares `home`, and gives a whole environment in which both programs use this server."""
        (home / ".codex").mkdir(parents=True, exist_ok=True)
        (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=self.url))
        return {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(program("claude").parent), str(program("codex").parent), *os.get_exec_path()]),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            # This server refuses to be a proxy, so nothing leaves even where no network namespace can be made.
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._script_error:
            raise self._script_error

    def _reply(self, path: str, headers: dict[str, str], body: bytes) -> Reply | None:
        vendor = VENDORS.get(path.partition("?")[0])
        if not vendor:
            return Reply(404, {}, b"{}")
        request = vendor.request(json.loads(body), headers)
        self.requests.append(request)
        try:
            steps = self.script(request)
            step = steps[min(request.step, len(steps) - 1)]
        except Exception as error:
            self._script_error, step = error, Refuse(400, "invalid_request_error", "The script failed")
        if isinstance(step, Hang):
            self.hanging.set()
            self._closed.wait()
            return None
        return vendor.reply(request, step, (*self.tokens, *self.cached_tokens))

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                if reply := model._reply(self.path, headers, body):
                    with suppress(ConnectionError):
                        self.send_response(reply.status)
                        for name, value in {"content-type": "application/json", **reply.headers}.items():
                            self.send_header(name, value)
                        self.send_header("content-length", str(len(reply.body)))
                        self.end_headers()
                        self.wfile.write(reply.body)

            def log_message(self, *_: object) -> None:
                pass

        return Handler
