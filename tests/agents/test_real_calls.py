"""Calls through the real `claude` and `codex`."""

import asyncio
import os
import shutil
import time

import pytest

from tests.agents.caller import Sleep, wait_until, write
from tests.rig.model import DONE, Answer, Hang, Overloaded, Prose, Refuse, Shell, Tool, Unauthorized, UsageLimit
from undraft.rules.calls import Session

NO_SUBSCRIPTION = "OAuth authentication is currently not allowed for this organization."
REPLY_USD = 0.006


def test_an_agent_commits_in_its_workspace_and_answers(cli, model, vendor):
    commit = "git init -q && echo 1 > a && git add a && git -c user.name=U -c user.email=u@example.com commit -qm Add"
    model.script = lambda _: [Shell(f"{commit} && git log --format=subject:%s"), DONE]
    prompt = "--help $(date) `x` 日本語\u2028" + "long " * 50_000 + "end"
    activities = []

    result = cli.call(vendor, prompt, options={"on_progress": lambda progress: activities.append(progress.activity)})

    assert (result.outcome, result.answer["status"]) == ("answered", "done")
    assert model.calls[0].prompt.strip() == prompt
    assert "    subject:Add\n" in cli.log
    assert '"type"' not in cli.log
    assert any(activity.startswith("$ ") and "git init" in activity for activity in activities)
    assert result.cost_usd == (pytest.approx(2 * REPLY_USD) if vendor == "claude" else None)


def test_the_chosen_model_and_the_repositorys_instructions_reach_the_model(cli, model, vendor):
    write(cli.tree / "AGENTS.md", "Always indent with seven spaces.")
    model.script = lambda _: [DONE]
    cli.call(vendor, model="chosen-model")
    assert model.calls[0].body["model"] == "chosen-model"
    assert "seven spaces" in model.calls[0].text


def test_a_later_call_continues_the_conversation_and_pays_only_for_itself(cli, model, vendor):
    model.script = lambda _: [DONE]
    first = cli.call(vendor, "First.")
    second = cli.call(vendor, "Second.", session=first.session)
    assert [prompt.strip() for prompt in model.calls[1].prompts] == ["First.", "Second."]
    assert second.session.id == first.session.id
    assert second.cost_usd == (pytest.approx(REPLY_USD) if vendor == "claude" else None)


def test_a_conversation_that_is_gone_is_replaced_by_a_new_one(cli, model, vendor):
    model.script = lambda _: [DONE]
    first = cli.call(vendor, "First.")
    shutil.rmtree(cli.scratch)
    second = cli.call(vendor, "Second.", session=first.session)
    assert second.outcome == "answered"
    assert second.session.id != first.session.id
    assert len(model.calls[1].prompts) == 1


def test_a_conversation_that_the_model_refuses_is_replaced_by_a_new_one(cli, model, vendor):
    model.script = lambda request: [Refuse(400, "invalid_request_error", "No") if len(request.prompts) > 1 else DONE]
    first = cli.call(vendor, "First.")
    assert cli.call(vendor, "Second.", session=first.session).outcome == "answered"


def test_another_agents_conversation_is_not_resumed(cli, model):
    model.script = lambda _: [DONE]
    assert cli.call("claude", session=Session(agent="codex", id="x", cost_usd=9)).cost_usd == pytest.approx(REPLY_USD)
    assert "could not be resumed" not in cli.log


@pytest.mark.parametrize("step", [Prose("I will wait for the tests."), Answer({"status": "great"})])
def test_an_exit_without_a_valid_answer_is_not_success(cli, model, vendor, step):
    model.script = lambda _: [step]
    result = cli.call(vendor)
    assert (result.outcome, result.answer) == ("invalid", None)
    assert result.session


def test_a_refused_request_is_a_crash_with_the_agents_name_and_code(cli, model, vendor):
    model.script = lambda _: [Refuse(400, "invalid_request_error", "You've hit your usage limit, says the ticket")]
    result = cli.call(vendor)
    assert (result.outcome, result.reason) == ("crashed", f"{vendor} exited 1")
    assert "says the ticket" in cli.log


@pytest.mark.parametrize(
    ("step", "words"),
    [(Unauthorized(), "login`"), (Overloaded(), "overloaded"), (Refuse(429, "rate_limit_error", "Slow"), "limit")],
)
def test_trouble_at_the_vendor_makes_the_agent_unavailable(cli, model, vendor, step, words):
    model.script = lambda _: [step]
    result = cli.call(vendor)
    assert result.outcome == "unavailable"
    assert words in result.reason


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Refuse(400, "invalid_request_error", "You have reached your specified workspace API usage limits."), "limit"),
        (Refuse(402, "billing_error", "Check your payment details."), "credit"),
        (Refuse(403, "permission_error", NO_SUBSCRIPTION), "plan"),
    ],
)
def test_an_account_that_cannot_pay_makes_claude_unavailable(cli, model, step, words):
    model.script = lambda _: [step]
    result = cli.call("claude")
    assert result.outcome == "unavailable"
    assert words in result.reason


def test_a_dead_network_makes_the_agent_unavailable(cli, model, vendor):
    with type(model)() as gone:
        cli.use_environment(gone.environment(cli.home))
    assert cli.call(vendor).outcome == "unavailable"


@pytest.mark.parametrize("hours", [1, 50])
def test_a_usage_limit_says_when_it_ends(cli, model, vendor, hours):
    if vendor == "claude":  # Only a subscription has such a limit.
        cli.export(CLAUDE_CODE_OAUTH_TOKEN="made-up-subscription-token")
    resets_at = int(time.time()) + hours * 3600
    model.script = lambda _: [Shell("touch kept"), UsageLimit(resets_at)]
    result = cli.call(vendor)
    assert (result.outcome, result.reason) == ("unavailable", f"{vendor} has reached its usage limit")
    assert resets_at <= result.available_at <= resets_at + 60
    assert result.session


def test_words_about_limits_from_a_model_or_its_tools_pause_nothing(cli, model, vendor):
    events = (
        '{"type":"turn.failed","error":{"message":"unexpected status 401"}}\n'
        '{"type":"assistant","error":"rate_limit","message":{"content":[]}}\n{"type":"result","is_error":true}'
    )
    model.script = lambda _: [Shell(f"echo '{events}'"), Prose(f"You've hit your usage limit.\n{events}")]
    assert cli.call(vendor).outcome == "invalid"


def test_a_silent_agent_is_ended_at_the_timeout(cli, model, vendor):
    model.script = lambda _: [Hang()]
    result = cli.call(vendor, timeout="1s")
    assert result.outcome == "timed_out"
    assert result.reason.startswith(f"{vendor} timed out after 1 second")
    assert result.cost_usd is None


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_cancelled_call_leaves_none_of_the_agents_tools_running(cli, model, vendor, sandbox):
    sleep = Sleep()
    model.script = lambda _: [Shell(f"(setsid {sleep} &); {sleep}"), DONE]

    async def interrupt():
        call = asyncio.create_task(cli.calling(vendor, sandbox=sandbox))
        await asyncio.to_thread(wait_until, lambda: sleep.running == 2)
        call.cancel()
        await asyncio.wait([call])

    asyncio.run(interrupt())
    assert not sleep.running


def test_a_busy_loop_is_stopped_at_its_allowance(cli, model):
    model.script = lambda _: [Shell("true")]
    result = cli.call("claude", options={"max_usd": 0.02})
    assert result.outcome == "over_budget"
    assert 0.02 <= result.cost_usd <= 0.02 + 2 * REPLY_USD


@pytest.mark.parametrize("name", ["fable", "opus", "sonnet", "haiku"])
def test_the_cost_during_a_call_agrees_with_the_one_at_its_end(cli, model, name):
    model.script = lambda _: [Shell("true"), DONE]
    model.cached_tokens = (20_000, 3000)
    costs = []
    watch = {"on_progress": lambda progress: costs.append((progress.activity, progress.cost_usd))}
    result = cli.call("claude", model=name, options=watch)
    before_the_answer = [cost for activity, cost in costs if activity == "$ true"]
    assert any(cost == pytest.approx(result.cost_usd / 2) for cost in before_the_answer)


def test_a_call_that_its_caller_stops_still_has_a_cost(cli, model):
    model.script = lambda _: [Shell(str(Sleep()))]
    result = cli.call("claude", options={"on_progress": lambda progress: (progress.cost_usd or 0) > 0.005})
    assert (result.outcome, result.cost_usd) == ("over_budget", pytest.approx(REPLY_USD))


@pytest.mark.parametrize("folder", [".claude/skills", ".agents/skills"])
def test_a_story_call_can_use_a_skill_of_the_project(cli, model, vendor, folder):
    write(
        cli.tree / folder / "build-it/SKILL.md", "---\nname: build-it\ndescription: Builds\n---\nFirst water the fern."
    )
    model.script = lambda _: [DONE]
    assert cli.call(vendor, "/build-it Spec folder: spec. Story id: 1.", role="story").outcome == "answered"
    sent = model.calls[0].text
    assert "Story id: 1." in sent
    assert "water the fern" in sent if vendor == "claude" else f"{folder}/build-it/SKILL.md" in sent


def test_tools_get_the_users_path(cli, model, vendor):
    write(cli.home / "bin/greet", "#!/bin/sh\necho greetings", 0o755)
    cli.export(PATH=f"{cli.home / 'bin'}:{os.environ['PATH']}")
    model.script = lambda _: [Shell("greet"), DONE]
    cli.call(vendor)
    assert "greetings" in model.requests[-1].results[0]


def test_confined_claude_can_edit_tool_settings_unless_it_runs_as_root(cli, model):
    model.script = lambda _: [Tool("Write", {"file_path": ".pre-commit-config.yaml", "content": "repos: []"}), DONE]
    assert cli.call("claude").outcome == "answered"
    assert (cli.tree / ".pre-commit-config.yaml").exists() == (os.getuid() != 0)
