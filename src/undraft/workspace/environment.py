"""The few variables that programs running workspace code inherit."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from undraft.rules.settings import AgentSettings

FORGE_CREDENTIALS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "SSH_AUTH_SOCK")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "CODEX_CA_CERTIFICATE"),
)
_FILES = (*_CERTIFICATES, "GOOGLE_APPLICATION_CREDENTIALS", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE")
_INHERITED = re.compile(
    r"HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|(?i:(https?|all|no)_proxy)|"
    r"(PYENV|RBENV|NODENV)_(ROOT|VERSION)|NVM_DIR|VOLTA_HOME|ASDF_(DATA_)?DIR|RUSTUP_(HOME|TOOLCHAIN)|"
    r"JAVA_HOME|GOROOT|DOTNET_ROOT|" + "|".join(_CERTIFICATES)
)
_PACKAGE_MIRRORS = re.compile(
    r"PIP_(INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST)|UV_(INDEX_URL|DEFAULT_INDEX)|GOPROXY|(?i:npm_config_registry)"
)
_MODEL_KEYS = re.compile(
    r"(ANTHROPIC|CLAUDE|OPENAI|AZURE_OPENAI|CODEX|GEMINI|GOOGLE|OPENROUTER|MISTRAL|DEEPSEEK|GROQ|XAI)_\w*(KEY|TOKEN)|"
    r"AWS_BEARER_TOKEN_BEDROCK"
)
_GIT_WITHOUT_CREDENTIALS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "",
}


def minimal_environment(settings: AgentSettings) -> dict[str, str]:
    """What set-up commands, CI commands and agents all get. It holds no model key."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        # A mirror's address may carry a password, which only `agent.env` can hand over.
        if _INHERITED.fullmatch(name) or (_PACKAGE_MIRRORS.fullmatch(name) and "@" not in value)
    }
    chosen = {name: value for name, value in passed_through(settings).items() if not _MODEL_KEYS.fullmatch(name)}
    return {"TERM": "dumb", "NO_COLOR": "1", "PATH": search_path()} | inherited | _GIT_WITHOUT_CREDENTIALS | chosen


def passed_through(settings: AgentSettings) -> dict[str, str]:
    """The variables that `agent.env` names."""
    return {name: os.environ[name] for name in settings.env if name in os.environ and name not in FORGE_CREDENTIALS}


def search_path() -> str:
    """PATH without the active virtualenv, through which tests would import the user's checkout."""
    active = os.environ.get("VIRTUAL_ENV")
    folders = [Path(entry) for entry in os.get_exec_path()]
    kept = [
        str(folder)
        for folder in folders
        # A relative entry would let the workspace supply `git`.
        if folder.is_absolute() and not (active and folder.parent.resolve() == Path(active).resolve())
    ]
    return os.pathsep.join(dict.fromkeys(kept)) or os.defpath


def named_files(env: Mapping[str, str]) -> list[Path]:
    """Certificates and the like, which are useless unless the file that the variable names can be read."""
    return [Path(env[name]) for name in _FILES if env.get(name, "").startswith("/")]
