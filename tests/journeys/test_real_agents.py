"""The installed command with the real `claude` and `codex`, confined, against the scripted model."""

import signal
import time

import pytest

from tests.agents.caller import Sleep, log_in
from tests.rig.model import DONE, KEY, NO_FINDINGS, Answer, Read, Refuse, Shell, UsageLimit, by_role
from tests.rig.programs import program
from tests.rig.world import BODY, FAILURE, until

FIX = Shell("echo fixed > app.py")
HALF = Shell("echo half > notes.txt")


@pytest.fixture
def real(model, request):
    # GitHub starts after the model, so that both are in the same loopback-only network.
    hub = request.getfixturevalue("hub")
    program("bwrap")
    hub.env |= model.environment(hub.folder / "home")
    hub.configure(agent={"name": "claude", "sandbox": "auto"})
    return hub


def roles(model):
    return [call.role for call in model.calls]


def assert_failed_and_kept(world, done, reason):
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr and "001-implement.log" in done.stderr and "undraft resume" in done.stderr
    assert world.messages()[0].startswith(f"undraft: failed run ({reason}")
    assert world.read("notes.txt") == "half" and not world.workspaces


@pytest.mark.parametrize("vendor", ["claude", "codex"])
def test_red_fixed_green_reviewed_ready(real, model, vendor):
    def fix(request):
        if len(request.prompts) == 1:
            return [Shell("echo wrong > app.py && git commit -qam 'A first try' && git log -1 --stat; env"), DONE]
        return [Shell(f"cat {request.prompt.split('Its whole log is in ')[1].splitlines()[0]}"), FIX, DONE]

    model.script = by_role(implement=fix, review=[[Read("app.py"), NO_FINDINGS]])

    done = real.run("--agent", vendor)

    assert (done.returncode, done.stdout) == (0, f"{real.url}\n")
    assert roles(model) == ["implement", "implement", "review", "review"]
    assert {call.vendor for call in model.calls} == {vendor} and "the API key in" in done.stderr
    assert not real.is_draft and real.read("app.py") == "fixed" and real.messages()[-1].strip() == "A first try"
    first, second, *_ = model.calls
    assert BODY in first.prompt and second.session == first.session
    assert any(
        FAILURE in request.results[0] for request in model.requests if len(request.prompts) == 2 and request.step
    )
    assert all("fixed" in request.results[0] for request in model.requests if request.role == "review" and request.step)
    assert not any(real.env["GH_TOKEN"] in request.text for request in model.requests)
    assert KEY not in real.undraft("logs").stdout and not real.workspaces
    assert real.show()["cost_usd"] == (pytest.approx(0.006 * len(model.requests)) if vendor == "claude" else None)


def test_the_demo_runs_on_a_real_agent(real, model):
    fix = Shell("sed -i 's|cents // people] . people|(cents + n) // people for n in range(people)][::-1]|' bill.py")
    model.script = by_role(implement=[[fix, DONE]], review=[[NO_FINDINGS]])
    real.env["TMPDIR"] = str(real.folder)

    assert real.undraft("demo", "--agent=claude").returncode == 0
    assert roles(model) == ["implement", "review", "review"]


def test_an_agent_that_exits_non_zero_fails_the_run_and_the_next_continues_its_work(real, model):
    model.script = by_role(implement=[[HALF, Refuse(400, "invalid_request_error", "No")], [FIX, DONE]])

    assert_failed_and_kept(real, real.run(), "claude exited 1")

    assert real.run().returncode == 0
    assert real.read("notes.txt") == "half" and not real.is_draft


def test_an_agent_that_times_out_fails_the_run(real, model):
    sleep = Sleep()
    real.configure(agent={"timeout": "5s"})
    model.script = by_role(implement=[[HALF, Shell(f"(setsid {sleep} &); {sleep}"), Shell(str(sleep))]])

    assert_failed_and_kept(real, real.run(), "claude timed out")
    assert not sleep.running


@pytest.mark.parametrize(("status", "calls"), [("unchanged", 1), ("done", 2)])
def test_an_agent_that_changed_nothing_leaves_no_branch(real, model, status, calls):
    model.script = by_role(implement=[[Answer({"status": status, "summary": "It looks right to me."})]])

    done = real.run()

    assert (done.returncode, done.stdout) == (1, "") and "no PR found" in done.stderr
    assert roles(model) == ["implement"] * calls
    assert not real.tip() and not real.pulls and not real.workspaces


def test_ctrl_c_ends_the_agents_tools_and_keeps_their_work(real, model):
    sleep = Sleep()
    model.script = by_role(implement=[[HALF, Shell(f"(setsid {sleep} &); {sleep}")]])
    running = real.spawn("run", real.ticket)
    until(lambda: sleep.running == 2)

    running.send_signal(signal.SIGINT)

    assert_failed_and_kept(real, real.finish(running), "interrupted")
    assert not sleep.running and real.show()["cost_usd"] == pytest.approx(0.012)


def test_after_a_kill_the_orphaned_agent_is_ended_and_its_work_kept(real, model):
    sleep = Sleep()
    real.configure(agent={"sandbox": "none"})  # A sandbox would die with Undraft and leave no orphan.
    model.script = by_role(implement=[[HALF, Shell(str(sleep))], [FIX, DONE]])
    running = real.spawn("run", real.ticket)
    until(lambda: sleep.running)
    running.kill()
    running.wait()
    assert sleep.running

    assert real.run().returncode == 0
    assert not sleep.running and real.read("notes.txt") == "half"


def test_a_usage_limit_pauses_the_run_and_it_resumes_by_itself(real, model):
    log_in(real.folder / "home", "claude")
    real.configure(build={"max_revisions": 0})
    limits, resumed_at = [], []

    def implement(request):
        if len(request.prompts) > 1:
            resumed_at.append(time.time())
            return [FIX, DONE]
        limits.append(int(time.time()) + 3)
        return [HALF, UsageLimit(limits[-1])]

    model.script = by_role(implement=implement)

    done = real.run()

    assert done.returncode == 0 and "usage limit" in done.stderr and "subscription" in done.stderr
    assert resumed_at[0] >= limits[-1]
    assert real.read("notes.txt") == "half" and not real.is_draft
    assert not any("failed run" in message for message in real.messages())
    assert KEY not in {request.key for request in model.requests}


def test_a_busy_loop_stops_at_the_tickets_cap_and_asks_a_person(real, model):
    real.configure(budget={"ticket_usd": 0.03})
    model.script = by_role(implement=[[HALF]])

    done = real.run()

    assert done.returncode == 3 and "cap of $0.03" in done.stderr
    assert real.read("notes.txt") == "half" and len(model.requests) <= 7
