"""The contract of the `command` agent, and what every call shares."""

import asyncio
import json
import time
import tracemalloc

import pytest

from tests.agents.caller import DONE_LINE, Sleep, write
from undraft.agents.programs import choose_agent, require_program, who_pays
from undraft.rules.errors import InputError
from undraft.rules.settings import AgentSettings


def test_a_command_gets_its_prompt_role_model_and_schema(caller):
    script = f'cat > prompt; cp "$UNDRAFT_SCHEMA" schema; echo "$UNDRAFT_ROLE $UNDRAFT_MODEL" > role; {DONE_LINE}'
    result = caller.command(script, "Fix $(this) é", role="story", model="big")
    assert (result.outcome, result.cost_usd) == ("answered", None)
    assert (caller.tree / "prompt").read_text() == "Fix $(this) é"
    assert (caller.tree / "role").read_text() == "story big\n"
    assert "summary" in json.loads((caller.tree / "schema").read_text())["properties"]


@pytest.mark.parametrize(
    ("script", "outcome", "reason"),
    [
        (f"echo chat; {DONE_LINE}; echo; echo noise >&2", "answered", ""),
        (r"""printf '{"status": "done", "summary": "\\u0000\\ud800"}\r\n'""", "answered", ""),
        (r"""printf '\377\n{"status": "done", "summary": "no line end"}'""", "answered", ""),
        ("true", "invalid", "command gave no answer"),
        (f"{DONE_LINE}; echo afterthought", "invalid", "command gave no answer"),
        ("""echo '{"status": "done"}'""", "invalid", "command gave an invalid answer: summary"),
        (f"{DONE_LINE}; exit 3", "crashed", "command exited 3"),
        ("kill -9 $$", "crashed", "command exited 137"),
        ("echo usage limit reached; exit 1", "crashed", "command exited 1"),
        ("exit 75", "unavailable", "command is unavailable"),
    ],
)
def test_the_last_line_and_the_exit_code_decide_the_outcome(caller, script, outcome, reason):
    result = caller.command(script, "unread " * 100_000)
    assert result.outcome == outcome
    assert result.reason.startswith(reason)
    assert result.model_dump_json()


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_program_that_the_workspace_lacks_is_a_crash(caller, sandbox):
    assert caller.call("command", command=("./agent.sh",), sandbox=sandbox).outcome == "crashed"
    assert "agent.sh" in caller.log


def test_an_agent_script_in_the_home_folder_can_run(caller):
    write(caller.home / "scripts/agent.sh", DONE_LINE)
    assert caller.call("command", command=("sh", "~/scripts/agent.sh")).outcome == "answered"


@pytest.mark.parametrize("afterwards", ["true", "while sleep 0.05; do echo alive >&2; done"])
def test_an_agent_that_answers_but_stays_is_ended_after_the_grace(caller, afterwards):
    sleep = Sleep()
    script = f"{DONE_LINE}; ({afterwards}) & {sleep}"
    result = asyncio.run(
        asyncio.wait_for(caller.calling("command", command=("sh", "-c", script), options={"grace": 0.2}), 30)
    )
    assert result.outcome == "answered"
    assert not sleep.running


def test_a_quiet_agent_is_left_alone_until_the_timeout(caller):
    quiet = f"""echo '{{"note": 1}}'; sleep 0.4; {DONE_LINE}"""
    assert caller.command(quiet, options={"grace": 0.05}).outcome == "answered"
    assert caller.command(f"touch kept; {Sleep()}", timeout="1s").outcome == "timed_out"
    assert (caller.tree / "kept").exists()


def test_time_asleep_does_not_count(caller, monkeypatch):
    def wake_eight_hours_later(_):
        later = time.time() + 8 * 3600
        monkeypatch.setattr(time, "time", lambda: later)

    script = f"echo start; sleep 0.1; echo more; sleep 0.1; {DONE_LINE}"
    assert caller.command(script, options={"on_progress": wake_eight_hours_later}).outcome == "answered"


def test_endless_spending_is_stopped_and_counted(caller):
    script = """n=0; while sleep 0.01; do n=$((n + 1)); echo "{\\"cost_usd\\": $n}"; done"""
    result = caller.command(script, options={"max_usd": 3})
    assert result.outcome == "over_budget"
    assert result.cost_usd >= 3


def test_an_answer_that_used_up_the_budget_is_kept(caller):
    result = caller.command("""echo '{"status": "done", "summary": "ok", "cost_usd": 5}'""", options={"max_usd": 3})
    assert (result.outcome, result.cost_usd) == ("answered", 5)


def test_nothing_starts_without_an_allowance(caller):
    assert caller.command("touch started", options={"max_usd": 0}).outcome == "over_budget"
    assert not (caller.tree / "started").exists()


def test_secrets_stay_out_of_the_log_the_answer_and_the_progress(caller):
    caller.scrubber.add("made-up-secret")
    shown = []
    script = (
        r"""printf '\033[2Jmade-up'; sleep 0.05; echo -secret; sleep 0.05; echo made-up-secret >&2; """
        """echo '{"status": "done", "summary": "made-up-secret"}'"""
    )
    result = caller.command(script, options={"on_progress": lambda progress: shown.append(progress.activity)})
    assert result.answer["summary"] == "[redacted]"
    assert "made-up-secret" not in caller.log
    assert "\033" not in caller.log
    assert shown == ["[redacted]"]


@pytest.mark.parametrize("flood", ["yes 0123456789012345678901234567890123456789", "tr '\\0' x < /dev/zero"])
def test_a_flood_of_output_fills_neither_memory_nor_disk(caller, flood):
    tracemalloc.start()
    try:
        result = caller.command(f"{flood} | head -c 80000000 >&2; echo >&2; echo last words >&2; {DONE_LINE}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.outcome == "answered"
    assert peak < 40e6
    assert caller.log_file.stat().st_size < 40e6
    assert "last words" in caller.log


def test_the_default_agent_is_the_first_on_path(caller):
    caller.export(PATH=str(caller.home / "bin"))
    with pytest.raises(InputError, match="npm install"):
        choose_agent(AgentSettings())
    for name in ("codex", "claude"):
        write(caller.home / "bin" / name, "", 0o755)
        assert choose_agent(AgentSettings()) == name


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "has no program"),
        ({"command": ["no-such-program"]}, "not a program"),
        ({"command": ["sh"], "env": ["GH_TOKEN"]}, "no forge credentials"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(settings, words):
    with pytest.raises(InputError, match=words):
        require_program("command", AgentSettings(**settings))


def test_a_cli_that_does_not_say_whether_it_has_a_login_gets_no_key(caller):
    write(caller.home / "bin/claude", "#!/bin/sh\nenv", 0o755)
    caller.export(PATH=f"{caller.home / 'bin'}:/usr/bin:/bin", ANTHROPIC_API_KEY="made-up-key")
    assert asyncio.run(who_pays("claude", AgentSettings())).billed is None
    caller.call("claude")
    assert "UNDRAFT_CALL_ID" in caller.log
    assert "ANTHROPIC_API_KEY" not in caller.log
