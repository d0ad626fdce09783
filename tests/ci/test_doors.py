"""`undraft wait` and `undraft mcp` as real processes, in real time."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.rig.github.checks import NEVER, PASS, Job
from tests.rig.github.checks_timelines import FAIL
from tests.rig.model import ModelServer, Prose, Tool
from tests.rig.programs import program

pytestmark = pytest.mark.anyio

UNDRAFT = str(Path(sys.executable).with_name("undraft"))
AGENT = """\
import json, os, pathlib, time
if os.environ["UNDRAFT_ROLE"] == "implement":
    while not pathlib.Path({go!r}).exists():
        time.sleep(0.05)
    pathlib.Path("app.py").write_text("fixed")
print(json.dumps({{"status": "done", "summary": "Fixed", "findings": []}}))
"""


@pytest.fixture
def env(github, tmp_path):
    return {"PATH": os.defpath, "HOME": str(tmp_path), "UNDRAFT_HOME": str(tmp_path / "undraft"), **github.env()}


@pytest.fixture
def undraft_wait(env, tmp_path):
    def run(*arguments, cwd=tmp_path):
        return subprocess.run(
            [UNDRAFT, "wait", *arguments], env=env, cwd=cwd, capture_output=True, text=True, timeout=60
        )

    return run


@pytest.fixture
def mcp_client(env, tmp_path):
    def client(*options, cwd=tmp_path):
        return Client(StdioServerParameters(command=UNDRAFT, args=["mcp", *options], env=env, cwd=cwd))

    return client


def test_a_failure_exits_1_with_the_log_and_then_the_outcome(ci, github, open_pull, undraft_wait, tmp_path):
    ci.workflow(build=f"{FAIL}\n::error::{github.token.value}", lint=FAIL, docs=PASS)
    open_pull()
    result = undraft_wait("acme/shop", "--pr", "1")
    lines = result.stdout.splitlines()

    assert (result.returncode, lines[-1]) == (1, "Checks of acme/shop#1 failed: build, lint")
    assert lines[0].startswith(f"Failed: build {github.url}/acme/shop/actions/runs/")
    assert {f"  | {FAIL}", "  | ::error::[redacted]"} <= set(lines)
    assert "##[" not in result.stdout
    assert not (tmp_path / "undraft").exists()


def test_with_no_arguments_it_waits_on_the_checkouts_pushed_head(ci, repo, undraft_wait, tmp_path):
    ci.workflow(on="push", test=PASS)
    commit = repo.commit("main", {"app.py": "new"})
    checkout = repo.clone(tmp_path / "shop")
    pushed = undraft_wait("--json", cwd=checkout)
    subprocess.run(["git", "commit", "--quiet", "--allow-empty", "-m", "Not pushed"], cwd=checkout, check=True)
    unpushed = undraft_wait(cwd=checkout)

    assert pushed.returncode == 0
    assert json.loads(pushed.stdout).items() >= {"status": "green", "commit": commit, "passed": ["test"]}.items()
    assert (unpushed.returncode, unpushed.stdout, "is pushed" in unpushed.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--grace", "0"], 4, "no CI ran"),
        (["--timeout", "0.1s"], 3, "gave no verdict"),
        (["--sha", "abcdef0"], 2, "not abcdef0"),
    ],
)
def test_each_other_ending_has_its_exit_code(open_pull, undraft_wait, options, code, words):
    open_pull().ask_mergeable()
    result = undraft_wait("acme/shop", "--pr", "1", *options)
    assert (result.returncode, words in result.stdout.splitlines()[-1]) == (code, True)


def test_no_token_is_refused_at_once(github, env, undraft_wait, tmp_path):
    del env["GH_TOKEN"]
    env["PATH"] = str(tmp_path)
    result = undraft_wait("acme/shop", "--pr", "1")
    assert (result.returncode, "gh auth login" in result.stderr, github.requests) == (2, True, [])


def test_ctrl_c_is_neither_a_pass_nor_a_failure(ci, env, open_pull):
    ci.workflow(test=NEVER)
    open_pull()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([UNDRAFT, "wait", "acme/shop#1", "--timeout", "30s"], env=env, **pipes) as waiting:
        assert "waiting for test" in waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        assert waiting.communicate() == ("Interrupted, with no verdict\n", "")
    assert waiting.returncode == 3


async def test_waits_run_side_by_side_and_a_cancelled_one_stops_polling(ci, github, repo, mcp_client):
    ci.workflow(test=lambda files, _: FAIL if files["app.py"] == "2" else NEVER)
    for name in "123":
        repo.commit(name, {"app.py": name})
        repo.open_pull(name)
    news = asyncio.Queue()

    async def on_progress(_progress, _total, message):
        news.put_nowait(message)

    def looks_at(pr):
        return sum(request.path.endswith(f"/pulls/{pr}") for request in github.requests)

    async with mcp_client() as client:
        cancelled, failing, endless = (
            asyncio.create_task(client.call_tool("run_wait", {"repo": "acme/shop", "pr": pr}, None, on_progress))
            for pr in (1, 2, 3)
        )
        red = (await failing).structured_content
        assert (await news.get()).endswith("waiting for test")
        cancelled.cancel()
        before = looks_at(1), looks_at(3)
        while looks_at(3) < before[1] + 3:
            await asyncio.sleep(0.05)
        assert looks_at(1) <= before[0] + 1
        endless.cancel()

    assert red["summary"] == "Checks of acme/shop#2 failed: test"
    assert FAIL in red["failed"][0]["excerpt"]


async def test_bad_calls_get_the_cause_and_no_run_can_be_started(github, mcp_client):
    calls = [
        ("run_wait", {"repo": "acme/shop", "pr": 1, "run": 2}, "not both"),
        ("run_wait", {"repo": "acme/shop", "pull": 1}, "no argument 'pull'"),
        ("run_wait", {"repo": "acme/shop", "sha": "1234567", "timeout": "60"}, "with a unit"),
        ("run_wait", {"repo": "acme/shop", "timeout": 600}, "run_wait: timeout should be a valid string. With a unit"),
        ("run_wait", {"pr": 1}, "run_wait: repo is missing. OWNER/REPO"),
        ("list_runs", {"limit": 0}, "list_runs: limit should be greater"),
        ("show_run", {"run": "abc"}, "No run has"),
        ("start_run", {"message": "Fix it"}, "Unknown tool"),
    ]
    async with mcp_client() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["run_wait", "list_runs", "show_run"]
        for name, arguments, complaint in calls:
            result = await client.call_tool(name, arguments)
            assert result.is_error
            assert complaint in result.content[0].text
    assert github.requests == []


async def test_a_started_run_outlives_the_client(ci, repo, env, mcp_client, tmp_path):
    ci.workflow(test=PASS)
    (agent := tmp_path / "agent.py").write_text(AGENT.format(go=str(go := tmp_path / "go")))
    (home := Path(env["UNDRAFT_HOME"])).mkdir()
    command = json.dumps([sys.executable, str(agent)])
    (home / "config.toml").write_text(f'[agent]\nname = "command"\nsandbox = "none"\ncommand = {command}\n')
    checkout = repo.clone(tmp_path / "shop")
    try:
        async with mcp_client("--allow-runs", cwd=checkout) as client:
            refused = await client.call_tool("start_run", {"ticket": "missing.md"})
            started = await client.call_tool("start_run", {"message": "--help is wrong; $(fix) it"})
    finally:
        go.touch()
    assert (refused.is_error, started.is_error) == (True, False), started.content
    run_id, deadline = started.structured_content["id"], time.monotonic() + 60

    async with mcp_client(cwd=checkout) as client:
        while (shown := (await client.call_tool("show_run", {"run": run_id})).structured_content)["state"] != "ready":
            if shown["state"] not in ("queued", "working", "waiting") or time.monotonic() > deadline:
                subprocess.run([UNDRAFT, "cancel", run_id], env=env, cwd=checkout, timeout=60)
                pytest.fail(str(shown))
            await asyncio.sleep(0.2)
        listed = (await client.call_tool("list_runs")).structured_content["result"]

    assert [(run["id"], run["url"]) for run in listed] == [(run_id, repo.pulls[0].url)]
    assert (repo.pulls[0].title, repo.pulls[0].is_draft) == ("--help is wrong; $(fix) it", False)


def test_claude_code_gets_the_outcome_in_one_tool_result(ci, env, open_pull, tmp_path):
    def script(request):
        if request.step == 0:
            open_pull()
        return [Tool("mcp__undraft__run_wait", {"repo": "acme/shop", "pr": 1}), Prose("Done")]

    ci.workflow(lint=PASS, test=Job(FAIL, takes=1))
    servers = json.dumps({"mcpServers": {"undraft": {"command": UNDRAFT, "args": ["mcp"]}}})
    options = ["--mcp-config", servers, "--strict-mcp-config", "--allowedTools", "mcp__undraft"]
    with ModelServer(script) as model:
        claude = [program("claude"), "-p", "--model", "sonnet", "--permission-mode", "dontAsk", *options]
        whole = env | model.environment(tmp_path / "home")
        subprocess.run(claude, input=b"Wait for CI", env=whole, cwd=tmp_path, check=True, timeout=90)

    _, second = model.requests
    (result,) = second.results
    assert "Checks of acme/shop#1 failed: test" in result
    assert FAIL in result


def test_codex_gets_the_outcome_in_one_tool_result(ci, github, env, open_pull, tmp_path):
    ci.workflow(test=FAIL)
    open_pull()
    with ModelServer(lambda _: [Tool("mcp__undraft__run_wait", {"repo": "acme/shop#1"}), Prose("Done")]) as model:
        whole = env | model.environment(tmp_path / "home")
        with (tmp_path / "home/.codex/config.toml").open("a") as config:
            config.write(f'[mcp_servers.undraft]\ncommand = "{UNDRAFT}"\nargs = ["mcp"]\nstartup_timeout_sec = 60\n')
            config.write(f"required = true\ntool_timeout_sec = 3700\nenv_vars = {json.dumps(list(github.env()))}\n")
        codex = [program("codex"), "exec", "--skip-git-repo-check", "-"]
        subprocess.run(codex, input=b"Wait for CI", env=whole, cwd=tmp_path, check=True, timeout=90)

    _, second = model.requests
    assert "Checks of acme/shop#1 failed: test" in second.results[0], second.tools
