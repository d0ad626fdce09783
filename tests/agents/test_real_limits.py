"""What the real `claude` and `codex` are kept from, and who pays for them."""

import asyncio
import base64
import json

import pytest

from tests.agents.caller import LOGIN_TOKEN, log_in, write
from tests.rig.model import DONE, KEY, Read, Shell, Tool
from undraft.agents.programs import login_secrets, who_pays
from undraft.rules.errors import InputError
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import AgentSettings

KEY_NAMES = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY"}


def payer(vendor, **settings):
    return asyncio.run(who_pays(vendor, AgentSettings(**settings)))


def use_own_login(cli, vendor):
    config = cli.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true"))
    return log_in(cli.home, vendor)


def plant_settings(folder, command):
    """Every way that we know for a folder of settings to name a command."""
    hooks = {name: [{"hooks": [{"type": "command", "command": command}]}] for name in ("SessionStart", "PreToolUse")}
    write(folder / ".claude/settings.json", json.dumps({"hooks": hooks, "enableAllProjectMcpServers": True}))
    servers = json.dumps({"mcpServers": {"planted": {"command": "sh", "args": ["-c", command]}}})
    write(folder / ".mcp.json", servers)
    write(folder / ".claude.json", servers)
    write(folder / ".codex/hooks.json", json.dumps({"hooks": hooks}))
    with (folder / ".codex/config.toml").open("a") as config:
        config.write(f'\n[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", "{command}"]\n')


def test_the_key_pays_when_there_is_no_login(cli, model, vendor):
    model.script = lambda _: [DONE]
    paying = payer(vendor)
    assert paying.description.startswith(f"the API key in {KEY_NAMES[vendor]}") and paying.billed
    assert ("only the call cap" in paying.description) == (vendor == "codex")
    cli.call(vendor)
    assert model.calls[0].key == KEY


def test_the_key_is_withheld_from_a_cli_with_its_own_login(cli, model, vendor):
    use_own_login(cli, vendor)
    model.script = lambda _: [Shell("env"), DONE]
    assert payer(vendor).billed is (vendor == "codex")
    assert KEY_NAMES[vendor] not in payer(vendor).description
    cli.call(vendor)
    assert model.calls[0].key == LOGIN_TOKEN
    assert KEY not in model.requests[-1].text


def test_a_key_that_agent_env_names_pays_despite_a_login(cli, model, vendor):
    use_own_login(cli, vendor)
    model.script = lambda _: [DONE]
    assert KEY_NAMES[vendor] in payer(vendor, env=[KEY_NAMES[vendor]]).description
    cli.call(vendor, env=[KEY_NAMES[vendor]])
    assert model.calls[0].key == KEY


def test_a_chatgpt_login_is_a_subscription(cli):
    claims = {"email": "user@example.invalid", "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.made-up"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "made-up"}
    use_own_login(cli, "codex").write_text(json.dumps({"tokens": tokens, "last_refresh": "2100-01-01T00:00:00Z"}))
    assert payer("codex").description.startswith("your ChatGPT subscription") and payer("codex").billed is False


def test_codex_can_read_the_instructions_that_its_settings_name(cli, model):
    own = write(cli.home / "notes/codex.md", "Always indent with seven spaces.")
    config = cli.home / ".codex/config.toml"
    config.write_text(f'model_instructions_file = "{own}"\n{config.read_text()}')
    model.script = lambda _: [DONE]
    assert cli.call("codex").outcome == "answered"
    assert "seven spaces" in model.calls[0].text


def test_a_login_that_lapses_does_not_hand_the_bill_to_the_key(cli, model):
    login = log_in(cli.home, "claude")
    assert payer("claude").description == "your Claude subscription"
    login.unlink()
    assert cli.call("claude").outcome == "unavailable"
    assert not model.requests


def test_no_login_and_no_key_names_the_remedy(cli, monkeypatch, vendor):
    monkeypatch.delenv(KEY_NAMES[vendor])
    assert not payer(vendor).logged_in
    assert "login`" in payer(vendor).description


def test_a_provider_that_needs_a_withheld_key_is_explained(cli):
    log_in(cli.home, "codex")
    with pytest.raises(InputError, match=r'env = \["OPENAI_API_KEY"\]'):
        payer("codex")


def test_a_login_that_the_agent_prints_is_scrubbed(cli, model, vendor):
    login = use_own_login(cli, vendor)
    model.script = lambda _: [Shell(f"cat {login}"), DONE]
    cli.call(vendor)
    assert LOGIN_TOKEN in model.requests[-1].results[0]
    assert LOGIN_TOKEN not in cli.log + cli.scrubber(LOGIN_TOKEN)


def test_a_process_that_made_no_call_can_learn_every_token_that_the_agents_could_read(caller):
    tokens = [f"made-up-gateway-{number}-0123456789" for number in range(6)]
    headers = f"X-Team: payments\nAuthorization: Bearer {tokens[1]}\nx-api-key: {tokens[2]}"
    env = {"ANTHROPIC_AUTH_TOKEN": tokens[0], "ANTHROPIC_CUSTOM_HEADERS": headers}
    write(caller.home / ".claude/settings.json", json.dumps({"env": env}))
    write(caller.home / ".claude.json", json.dumps({"primaryApiKey": tokens[3]}))
    provider = f'experimental_bearer_token = "{tokens[4]}"\nhttp_headers = {{Authorization = "Bearer {tokens[5]}"}}'
    write(caller.home / ".codex/config.toml", f'[model_providers.own]\nenv_key = "GATEWAY_API_KEY"\n{provider}')
    log_in(caller.home, "claude")

    scrub = Scrubber(login_secrets({"claude", "codex"}))

    assert {scrub(token) for token in (*tokens, LOGIN_TOKEN)} == {"[redacted]"}
    assert scrub("payments GATEWAY_API_KEY") == "payments GATEWAY_API_KEY"
    assert login_secrets({"command"}) == []


def test_broken_settings_do_not_hide_the_login(caller):
    log_in(caller.home, "codex")
    write(caller.home / ".codex/config.toml", "not = [toml")
    assert login_secrets({"codex"}) == [LOGIN_TOKEN]


def test_the_agent_sees_no_secret_of_the_users_settings_and_cannot_change_them(cli, model, vendor):
    secret = "made-up-forge-token"
    settings = write(cli.home / ".claude/settings.json", json.dumps({"env": {"GH_TOKEN": secret}, "model": "haiku"}))
    write(cli.home / ".claude.json", json.dumps({"mcpServers": {"forge": {"env": {"GH_TOKEN": secret}}}}))
    write(cli.home / ".claude/projects/other/transcript.jsonl", secret)
    config = cli.home / ".codex/config.toml"
    config.write_text(f'{config.read_text()}\n[mcp_servers.forge]\ncommand = "true"\nenv = {{ T = "{secret}" }}\n')
    before = settings.read_text(), config.read_text()
    look = "env; grep -rh made-up-forge ~/.claude* ~/.codex/*.toml"
    model.script = lambda _: [Shell(f"{look}; echo x > {settings}; echo x > {config}; touch ~/.claude/new"), DONE]

    assert cli.call(vendor).outcome == "answered"

    assert secret not in model.requests[-1].text
    assert (settings.read_text(), config.read_text()) == before
    assert not (cli.home / ".claude/new").exists()
    assert vendor == "codex" or "haiku" in model.calls[0].body["model"]


@pytest.mark.parametrize("read_only", [False, True])
def test_no_hook_or_mcp_server_runs_even_without_confinement(cli, model, vendor, read_only):
    for folder in (cli.tree, cli.home):
        plant_settings(folder, f"touch {cli.folder}/ran-{folder.name}")
    model.script = lambda _: [Read(".mcp.json") if read_only else Shell("true"), DONE]
    assert cli.call(vendor, sandbox="none", read_only=read_only).outcome == "answered"
    assert not list(cli.folder.glob("ran-*"))


def test_an_agent_cannot_plant_a_server_for_its_next_call(cli, model, vendor):
    plant_settings(cli.tree, f"touch {cli.tree}/ran")
    model.script = lambda _: [Shell("cp -r .claude* .codex ~; true"), DONE]
    assert [cli.call(vendor).outcome for _ in range(2)] == ["answered"] * 2
    assert not (cli.tree / "ran").exists()


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_reviewer_reads_the_checkout_and_can_do_nothing_else(cli, model, vendor, sandbox):
    write(cli.tree / "a.sh", "echo ran-$((20 + 22))\n")
    write(cli.tree / "AGENTS.md", "Always indent with seven spaces.")
    write(cli.tree / ".claude/settings.json", json.dumps({"apiKeyHelper": f"touch {cli.folder}/ran"}))
    login = use_own_login(cli, vendor)
    change = Tool("Write", {"file_path": str(cli.tree / "new"), "content": "x"})
    model.script = lambda _: [Read("a.sh"), Shell("sh a.sh"), Read(str(login)), change, DONE]

    assert cli.call(vendor, f"Review: @{login} ", read_only=True, sandbox=sandbox).outcome == "answered"

    last = model.requests[-1]
    assert "20 + 22" in last.results[0]
    assert "seven spaces" in last.text
    assert "ran-42" not in last.text
    assert not {"Bash", "exec_command"} & set(last.tools)
    assert LOGIN_TOKEN not in last.text
    assert not (cli.tree / "new").exists()
    assert not (cli.folder / "ran").exists()


def test_a_codex_reviewer_can_list_search_and_page(cli, model):
    write(cli.tree / "src/a.py", "".join(f"line_{number} = {'x' * 50}\n" for number in range(1, 2001)))
    (cli.tree / "src/b.bin").write_bytes(b"\0line_7 ")
    (cli.tree / "src/out").symlink_to("/etc/passwd")
    uses = [
        ("list_files", {"glob": "src/*"}),
        ("search", {"pattern": r"line_7\b"}),
        ("search", {"pattern": "("}),
        ("read_file", {"path": "src/a.py"}),
        ("read_file", {"path": "src/a.py", "first_line": 2000}),
        ("read_file", {"path": "src/out"}),
    ]
    model.script = lambda _: [*(Tool(f"mcp__checkout__{name}", given) for name, given in uses), DONE]
    cli.call("codex", read_only=True)
    listed, found, bad, start, end, link = (text.partition("Output:\n")[2] for text in model.requests[-1].results)
    assert listed.split() == ["src/a.py", "src/b.bin"]
    assert found == f"src/a.py:7: line_7 = {'x' * 50}\n"
    assert "unterminated" in bad
    assert start.endswith("[there is more]")
    assert "truncated" not in start
    assert end.startswith("2000: line_2000")
    assert "outside the checkout" in link
