"""Which agent to use, where its program is, and who pays for it."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from undraft.agents.agent import Agent
from undraft.agents.claude import Claude
from undraft.agents.codex import Codex
from undraft.agents.command import Command
from undraft.rules.calls import Payer
from undraft.rules.errors import InputError
from undraft.rules.settings import AgentName, AgentSettings
from undraft.workspace.environment import FORGE_CREDENTIALS, search_path

AGENTS: dict[AgentName, type[Agent]] = {"claude": Claude, "codex": Codex, "command": Command}
_INSTALL: dict[AgentName, str] = {
    "claude": "npm install -g @anthropic-ai/claude-code",
    "codex": "npm install -g @openai/codex",
}


def choose_agent(settings: AgentSettings) -> AgentName:
    if settings.name:
        return settings.name
    for name in _INSTALL:
        if _which(name):
            return name
    raise InputError(
        f"Neither claude nor codex is on PATH. Install one ({', or '.join(_INSTALL.values())}), "
        'or set name = "command" and command = [...] under [agent] in your config.toml.'
    )


def require_program(name: AgentName, settings: AgentSettings) -> None:
    if refused := [variable for variable in settings.env if variable in FORGE_CREDENTIALS]:
        raise InputError(f"agent.env names {refused[0]}, but agents get no forge credentials. Remove it.")
    find_program(name, settings)


def find_program(name: AgentName, settings: AgentSettings) -> str:
    if name != "command":
        if found := _which(name):
            return found
        raise InputError(f"{name} is not on PATH. Install it with `{_INSTALL[name]}`, or choose another with --agent.")
    if not settings.command:
        raise InputError('The command agent has no program. Set command = ["..."] under [agent] in your config.toml.')
    program = os.path.expanduser(settings.command[0])  # noqa: PTH111 (Path would drop a leading "./")
    if "/" in program and not program.startswith("/"):
        return program  # One of the repository's own files: it is looked up in the workspace.
    if found := _which(program):
        return found
    raise InputError(f"agent.command starts with {program}, which is not a program. Give its full path.")


async def who_pays(name: AgentName, settings: AgentSettings) -> Payer:
    return await AGENTS[name].payer(find_program(name, settings), settings)


def login_secrets(names: Collection[str]) -> list[str]:
    """The tokens that these agents' tools can read. A process that made no call needs them too, before it pushes."""
    return [secret for name, agent in AGENTS.items() if name in names for secret in agent.secrets()]


def _which(program: str) -> str | None:
    """The agent itself may well be installed in the virtualenv that its tools do not get."""
    found = shutil.which(program, path=search_path()) or shutil.which(program)
    return found and str(Path(found).absolute())
