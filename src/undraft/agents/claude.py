"""Claude Code: how it is started, and who pays for it."""

import json
import os
import re
from pathlib import Path
from typing import Any

from undraft.agents.agent import AgentCall
from undraft.agents.answers import json_object
from undraft.agents.billing import NO_LOGIN, UNKNOWN_LOGIN, Account
from undraft.agents.claude_events import ClaudeEvents
from undraft.agents.state import read_settings, state_mounts, state_secrets, variables
from undraft.rules.calls import Payer
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Launch
from undraft.workspace.environment import minimal_environment
from undraft.workspace.sandboxes import Mount

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_CONNECTION = re.compile(
    r"ANTHROPIC_(\w*BASE_URL|\w*MODEL|CUSTOM_HEADERS|VERTEX_PROJECT_ID|FOUNDRY_RESOURCE)|"
    r"CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+|SKIP_\w+_AUTH|DISABLE_\w+|MAX_\w+|EFFORT_LEVEL|SUBAGENT_MODEL)|"
    r"DISABLE_(TELEMETRY|ERROR_REPORTING|PROMPT_CACHING)|API_TIMEOUT_MS|AWS_(DEFAULT_)?REGION|CLOUD_ML_REGION"
)
_KEPT_SETTINGS = ("model", "effortLevel", "alwaysThinkingEnabled", "attribution", "includeCoAuthoredBy", "apiKeyHelper")
_KEPT_STATE = ("oauthAccount", "primaryApiKey")
_LOGIN = ".credentials.json"
_READING = "Read,Grep,Glob"
# Without the tools that schedule a wake-up, since nothing would be there to wake.
_WORKING = f"{_READING},Bash,Edit,Write,NotebookEdit,Skill,Agent,WebFetch,WebSearch"
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_INSTRUCTION_CHARACTERS = 100_000


class Claude(ClaudeEvents):
    def __init__(self, call: AgentCall, max_usd: float | None) -> None:
        super().__init__(call.session.cost_usd if call.session else 0)
        self._call, self._max_usd = call, max_usd

    async def launch(self, program: str, schema_file: Path) -> Launch:
        call, settings = self._call, self._call.confinement.settings
        argv = [program, "--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
        argv += ["--json-schema", json.dumps(call.schema.model_json_schema())]
        argv += ["--strict-mcp-config", "--settings", '{"disableAllHooks": true}']
        argv += self._reading(schema_file.parent) if call.confinement.read_only else self._working(schema_file.parent)
        argv += [f"--model={call.model}"] if call.model else []
        argv += [f"--resume={call.session.id}"] if call.session else []
        argv += [f"--max-budget-usd={self._max_usd:.6f}"] if self._max_usd else []
        milliseconds = str(round(settings.timeout * 1000))
        env = {
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            # A long, quiet test run is ended by agent.timeout alone.
            "BASH_DEFAULT_TIMEOUT_MS": milliseconds,
            "BASH_MAX_TIMEOUT_MS": milliseconds,
        }
        if call.confinement.read_only:
            # Else an `@PATH` in the diff would paste that file into the prompt, wherever it is.
            env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        keys = await _account(program, settings).keys(settings)
        return Launch(tuple(argv), variables(_CONNECTION) | keys | env, self._mounts())

    def _reading(self, handouts: Path) -> list[str]:
        """A project's settings can name commands, so none is loaded. That drops its instructions, which we add."""
        arguments = ["--tools", _READING, "--setting-sources", "user", "--disable-slash-commands"]
        arguments += ["--permission-mode", "dontAsk"]
        files = [self._call.confinement.tree / name for name in _INSTRUCTION_FILES]
        texts = dict.fromkeys(read_settings(file, _INSTRUCTION_CHARACTERS) for file in files if _is_plain(file))
        instructions = handouts / "instructions.md"
        instructions.write_text("\n\n".join(["# The repository's instructions for agents", *texts]), encoding="utf-8")
        return [*arguments, "--append-system-prompt-file", str(instructions)] if texts else arguments

    def _working(self, handouts: Path) -> list[str]:
        arguments = ["--tools", _WORKING, "--allowedTools", _WORKING, "--setting-sources", "user,project"]
        # dontAsk denies edits to files such as .pre-commit-config.yaml, but Claude Code lets root bypass nothing.
        may_bypass = self._call.confinement.settings.sandbox != "none" and os.getuid() != 0
        arguments += ["--permission-mode", "bypassPermissions" if may_bypass else "dontAsk"]
        shared_skills = self._call.confinement.tree / ".agents/skills"
        if not shared_skills.is_dir():
            return arguments
        # Claude Code looks for skills only in .claude/skills, of the project or of an added folder.
        link = handouts / "project/.claude/skills"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(shared_skills)
        return [*arguments, "--add-dir", str(handouts / "project")]

    def _mounts(self) -> tuple[Mount, ...]:
        own = _own_settings()
        env = {name: str(value) for name, value in _table(own, "env").items()}
        named = (*_KEYS, *self._call.confinement.settings.env)
        settings = _only(own, _KEPT_SETTINGS) | {
            "env": variables(_CONNECTION, env) | _only(env, named),
            "permissions": _only(_table(own, "permissions"), ("deny",)),
        }
        return state_mounts(
            self._call.confinement,
            _folder() / _LOGIN,
            shown=("CLAUDE.md", "rules", "skills", "agents"),
            rewritten={_folder() / "settings.json": json.dumps(settings), _state_file(): json.dumps(_kept_state())},
        )

    @staticmethod
    async def payer(program: str, settings: AgentSettings) -> Payer:
        return await _account(program, settings).payer(settings)

    @staticmethod
    def secrets() -> list[str]:
        return state_secrets(_folder() / _LOGIN, _table(_own_settings(), "env"), _kept_state())


def _folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def _state_file() -> Path:
    return (_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"


def _own_settings() -> dict[str, Any]:
    return json_object(read_settings(_folder() / "settings.json"))


def _kept_state() -> dict[str, Any]:
    return _only(json_object(read_settings(_state_file())), _KEPT_STATE)


def _account(program: str, settings: AgentSettings) -> Account:
    env = minimal_environment(settings) | variables(_CONNECTION)
    return Account("claude", (program, "auth", "status"), env, _read_status, _KEYS, "claude auth login")


def _read_status(text: str) -> Payer:
    status = json_object(text[text.find("{") : text.rfind("}") + 1])
    if not status.get("loggedIn"):
        return NO_LOGIN if status.get("loggedIn") is False else UNKNOWN_LOGIN
    if (provider := status.get("apiProvider", "firstParty")) != "firstParty":
        return Payer(description=f"your {provider} account", billed=True, logged_in=True)
    if status.get("authMethod") in ("claude.ai", "oauth_token") and not status.get("apiKeySource"):
        return Payer(description="your Claude subscription", billed=False, logged_in=True)
    return Payer(description="the API key that claude is set up with", billed=True, logged_in=True)


def _is_plain(file: Path) -> bool:
    """We read it from outside the sandbox, so a link must not lead us to what the reviewer may not see."""
    return not file.is_symlink() and not file.parent.is_symlink() and file.is_file()


def _table(settings: dict[str, Any], name: str) -> dict[str, Any]:
    table = settings.get(name)
    return table if isinstance(table, dict) else {}


def _only(table: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: table[name] for name in names if name in table}
