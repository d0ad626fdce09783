"""The sample repository that `undraft demo` works on."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from undraft.operations.start import RunRequest
from undraft.rules.layers import Layer
from undraft.workspace.environment import search_path
from undraft.workspace.git import git

_DEMO = Path(__file__).parents[1] / "demo"


async def demo_request(agent: str | None) -> RunRequest:
    folder = Path(tempfile.mkdtemp(prefix="undraft-demo-")).resolve()
    shutil.copytree(_DEMO / "sample", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    await git("init", "--quiet", "--initial-branch=main", cwd=folder)
    await git("add", "--all", cwd=folder)
    identity = ("-c", "user.name=Undraft demo", "-c", "user.email=demo@undraft.invalid")
    await git(*identity, "commit", "--quiet", "--message=Split a bill", cwd=folder)
    scripted = {"name": "command", "command": [sys.executable, "-I", str(_DEMO / "agent.py")], "sandbox": "none"}
    # `uv tool install` brings a Python of its own, on a machine that may have no other.
    python = "python3" if shutil.which("python3", path=search_path()) else shlex.quote(sys.executable)
    # These outrank the user's own settings, which were written for other repositories.
    flags: Layer = {
        "agent": {"name": agent} if agent else scripted,
        "build": {"plan": "none", "merge": "never", "max_revisions": 5, "setup": [], "copy": []},
        "ci": {"commands": [f"{python} -B -m unittest"]},
        "review": {"panel": [{"lens": "adversarial"}, {"lens": "edge-case"}]},
    }
    return RunRequest(folder, ticket="lost-cents.md", flags=flags)
