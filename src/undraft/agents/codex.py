"""Codex: how it is started, and who pays for it."""

import json
import os
import re
import shutil
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from undraft.agents.agent import AgentCall
from undraft.agents.answers import strict_schema
from undraft.agents.billing import NO_LOGIN, UNKNOWN_LOGIN, Account
from undraft.agents.codex_events import CodexEvents
from undraft.agents.state import read_settings, state_mounts, state_secrets, variables
from undraft.rules.calls import Payer
from undraft.rules.errors import InputError
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Launch, uses_bubblewrap
from undraft.workspace.environment import FORGE_CREDENTIALS, minimal_environment

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_CONNECTION = re.compile(r"CODEX_HOME|OPENAI_(BASE_URL|ORGANIZATION|PROJECT)")
_KEPT_SETTINGS = re.compile(
    r"model\w*|\w+_base_url|service_tier|analytics|feedback|check_for_update_on_startup|forced_\w+|"
    r"cli_auth_credentials_store|project_doc_\w+|web_search"
)
_FILE_SETTINGS = ("model_instructions_file", "model_catalog_json")
_ALWAYS = {
    "approval_policy": "never",
    "notify": [],
    "features.hooks": False,
    "features.apps": False,
    "features.plugins": False,
    # A dead network must end the call, so that the run can pause.
    "features.unbounded_connection_retries": False,
    # A login shell would reset PATH.
    "allow_login_shell": False,
}
_READING = {
    "features.shell_tool": False,
    "features.multi_agent": False,
    "web_search": "disabled",
    "developer_instructions": "You have no shell. Read the checkout with the tools of the MCP server `checkout`.",
    "mcp_servers.checkout.required": True,
    "mcp_servers.checkout.omit_tools_from": ["deferred"],
}
_LOGIN = "auth.json"
# An estimate would bind nothing: tokens are counted only once a turn has succeeded, and no event names the model.
_UNCAPPED = "codex reports no cost, so only the call cap (budget.ticket_calls) applies, not the dollar caps"
_PYTHON = Path(sys.executable).resolve()


class Codex(CodexEvents):
    def __init__(self, call: AgentCall, max_usd: float | None) -> None:
        super().__init__()
        self._call = call

    async def launch(self, program: str, schema_file: Path) -> Launch:
        call, confinement = self._call, self._call.confinement
        schema_file.write_text(json.dumps(strict_schema(call.schema)))
        config = _config()
        keys = await _account(program, confinement.settings, config).keys(confinement.settings)
        if keys and not _provider_key(config):
            keys = {"CODEX_API_KEY": next(iter(keys.values()))}  # `codex exec` reads no other.
        options: dict[str, object] = dict(_ALWAYS)
        if not uses_bubblewrap(confinement.settings):
            # Here Codex reads the user's own file, and its MCP servers may hold forge credentials.
            options |= {f"mcp_servers.{name}.enabled": False for name in config.get("mcp_servers", ())}
        if confinement.read_only:
            reader = shutil.copyfile(Path(__file__).with_name("reader.py"), schema_file.with_name("reader.py"))
            server = {"command": str(_PYTHON), "args": ["-I", "-S", str(reader)], "enabled": True}
            options |= _READING | {f"mcp_servers.checkout.{name}": value for name, value in server.items()}
        elif skill := _skill(call):
            options["developer_instructions"] = f"The user's message starts with a skill's name. Follow {skill}."
        options["shell_environment_policy.exclude"] = [name for name in keys if name not in confinement.settings.env]
        argv = [program, "exec", "--json", "--skip-git-repo-check", "--output-schema", str(schema_file)]
        # Its own sandbox would keep an implementer from committing and from installing packages.
        argv += ["--sandbox", "read-only" if confinement.read_only else "danger-full-access"]
        argv += [f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items()]
        argv += [f"--model={call.model}"] if call.model else []
        argv += ["resume", call.session.id] if call.session else []
        kept = {name: value for name, value in config.items() if _KEPT_SETTINGS.fullmatch(name)}
        named_files = [Path(kept[name]).expanduser() for name in _FILE_SETTINGS if name in kept]
        mounts = state_mounts(
            confinement,
            _folder() / _LOGIN,
            shown=("AGENTS.md", *named_files),
            rewritten={_folder() / "config.toml": tomlkit.dumps(kept)},
        )
        return Launch(
            (*argv, "-"), variables(_CONNECTION) | keys, mounts, helpers=(_PYTHON,) if confinement.read_only else ()
        )

    @staticmethod
    async def payer(program: str, settings: AgentSettings) -> Payer:
        config = _config()
        account, needed = _account(program, settings, config), _provider_key(config)
        if needed and os.environ.get(needed) and not await account.keys(settings):
            raise InputError(
                f"codex has a login of its own, but its model provider needs {needed}. "
                f'To pay with that key, set env = ["{needed}"] under [agent] in your config.toml.'
            )
        if (provider := _provider(config)) and not needed and not provider.get("requires_openai_auth"):
            payer = Payer(description=f"the provider {config['model_provider']}", billed=None, logged_in=True)
        else:
            payer = await account.payer(settings)
        if not payer.logged_in:
            return payer
        return payer.model_copy(update={"description": f"{payer.description}; {_UNCAPPED}"})

    @staticmethod
    def secrets() -> list[str]:
        providers = {}
        # Settings that cannot be read must not stand in the way of the push that saves a run's work.
        with suppress(InputError):
            providers = _config().get("model_providers", {})
        return state_secrets(_folder() / _LOGIN, providers)


def _skill(call: AgentCall) -> str | None:
    """The project's skill that the prompt names as `/NAME`. Only Claude Code understands that by itself."""
    named = re.match(r"/([\w-]+)(\s|$)", call.prompt)
    paths = [f"{folder}/skills/{named[1]}/SKILL.md" for folder in (".agents", ".claude")] if named else []
    return next((path for path in paths if (call.confinement.tree / path).is_file()), None)


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def _config() -> dict[str, Any]:
    path = _folder() / "config.toml"
    try:
        return tomllib.loads(read_settings(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"codex's settings in {path} cannot be read: {error}. Correct the file.") from None


def _provider(config: dict[str, Any]) -> dict[str, Any]:
    return dict(config.get("model_providers", {}).get(config.get("model_provider"), {}))


def _provider_key(config: dict[str, Any]) -> str | None:
    name = _provider(config).get("env_key")
    return None if name in FORGE_CREDENTIALS else name


def _account(program: str, settings: AgentSettings, config: dict[str, Any]) -> Account:
    key_names = (needed,) if (needed := _provider_key(config)) else _KEYS
    env = minimal_environment(settings) | variables(_CONNECTION)
    return Account("codex", (program, "login", "status"), env, _read_status, key_names, "codex login")


def _read_status(text: str) -> Payer:
    if "Not logged in" in text:
        return NO_LOGIN
    if "ChatGPT" in text:
        return Payer(description="your ChatGPT subscription", billed=False, logged_in=True)
    if "API key" in text:
        return Payer(description="the API key that codex is set up with", billed=True, logged_in=True)
    return UNKNOWN_LOGIN
