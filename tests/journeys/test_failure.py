"""The one failure path, and what is never pushed."""

import re
import signal
import socket
import sys

import pytest

from tests.rig.github.checks import NEVER
from tests.rig.programs import program
from tests.rig.puppet import DONE, HANGS, UNCHANGED, Exits, writes
from tests.rig.world import PATIENCE, until

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
BUG_AT_THE_FIRST_PUSH = """
import sys
from undraft.cli.app import main

bugs = [lambda: 1 / 0]
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and "push" in args[1] and bugs and bugs.pop()())
main()
"""


def test_a_crashed_agents_work_is_committed_pushed_and_continued(world, agent):
    def crash(call):
        hook = call.folder / ".git/hooks/pre-commit"
        call.write({"README.md": "Edited\n", "new.py": "added\n", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
        hook.chmod(0o755)
        return Exits(1)

    agent.implement = [crash, writes({"app.py": "fixed\n"})]

    done = world.run()

    [message] = world.messages()
    assert (done.returncode, done.stdout) == (1, "") and not world.pulls and not world.workspaces
    assert message.startswith("undraft: failed run (command exited 1)\n")
    assert re.search(r"\d{4}-\d\d-\d\dT", message) and f"host {socket.gethostname()}" in message
    assert all(part in done.stderr for part in ("command exited 1", "001-implement.log", "undraft resume"))
    assert world.forge == "local" or not world.git("branch", "--list", "undraft/*")
    assert world.run().returncode == 0 and world.read("new.py") == "added"


@pytest.mark.parametrize("answer", [UNCHANGED, DONE])
def test_with_no_change_there_is_no_branch(hub, agent, answer):
    agent.implement = [answer]

    done = hub.run()

    assert (done.returncode, done.stdout) == (1, "") and "no PR found" in done.stderr
    assert not hub.tip() and not hub.workspaces


def test_a_failed_set_up_pays_no_agent(local, agent):
    local.configure(build={"setup": ["exit 7"]})

    done = local.run()

    assert done.returncode == 1 and "`exit 7` exited 7" in done.stderr and not agent.calls and not local.tip()


def test_a_pull_request_with_another_base_fails_naming_both_and_goes_back_to_draft(hub):
    hub.push({"other.py": "x\n"}, "release")
    hub.push({"notes.md": "x\n"})
    hub.repo.open_pull(hub.branch, base="release")

    done = hub.run()

    assert (done.returncode, done.stdout) == (1, f"{hub.url}\n") and hub.is_draft
    assert "targets release, but this run's base is main" in done.stderr


def test_a_signal_during_the_ci_wait_adds_no_commit(hub):
    hub.test = lambda *_: NEVER
    running = hub.spawn("run", hub.ticket)
    until(lambda: "is running" in running.said())
    head = hub.tip()

    running.terminate()
    done = hub.finish(running)

    assert (done.returncode, done.stdout) == (1, f"{hub.url}\n") and "interrupted" in done.stderr
    assert hub.tip() == head and not hub.workspaces


def test_a_second_interrupt_stops_at_once_and_deletes_nothing(hub, agent):
    def interrupt_again(request):
        if "git-receive-pack" in request.label and running.poll() is None:
            running.send_signal(signal.SIGINT)
            running.wait(10)

    agent.implement = [writes({"app.py": "fixed\n"}, HANGS), DONE]
    hub.github.before_write.append(interrupt_again)
    running = hub.spawn("run", hub.ticket)
    until(lambda: agent.calls and "fixed" in (agent.calls[0].folder / "app.py").read_text())

    running.send_signal(signal.SIGINT)

    assert "nothing was deleted" in hub.finish(running).stderr and hub.workspaces
    assert hub.run().returncode == 0


def test_a_refused_push_keeps_the_workspace_and_names_it(hub, agent):
    hub.repo.refuse_pushes("Branch names must match the ruleset")

    done = hub.run()

    folder = agent.calls[0].folder
    assert done.returncode == 1 and "must match the ruleset" in done.stderr and str(folder) in done.stderr
    assert (folder / "app.py").read_text() == "fixed\n"
    hub.repo.refuse_pushes(None)
    assert hub.undraft("resume").returncode == 0 and len(agent.prompts()) == 1


def test_a_bug_of_ours_takes_the_failure_path_too(hub, agent):
    done = hub.spawn("run", hub.ticket, program=(sys.executable, "-P", "-c", BUG_AT_THE_FIRST_PUSH))

    assert done.wait(PATIENCE) == 1 and "a bug in Undraft" in done.said() and "Traceback" not in done.said()
    [log] = hub.home.glob("logs/*/bug.log")
    assert str(log) in done.said() and "ZeroDivisionError" in log.read_text()
    assert hub.read("app.py") == "fixed" and not hub.workspaces


def test_a_checked_out_branch_is_never_moved(local, agent):
    local.git("switch", "--create", local.branch)
    before = local.tip()

    done = local.run("--base", "main")

    assert done.returncode in (1, 3) and "checked out" in done.stderr and local.tip() == before
    local.git("switch", "main")
    assert local.undraft("resume").returncode == 0 and len(agent.prompts()) == 1


def test_a_persons_push_mid_round_is_kept_and_judged(world, agent):
    def fix(call):
        pushed.append(world.push({"theirs.py": "kept\n"}))
        return writes({"app.py": "fixed\n"})(call)

    def review(call):
        if call is next(call for call in agent.calls if call.role == "review"):
            pushed.append(world.push({"later.py": "kept\n"}))
        return {"findings": []}

    pushed, agent.implement, agent.review = [], [writes({"app.py": "wrong\n"}), fix], [review]

    assert world.run().returncode == 0
    shown = world.show()
    assert {"theirs.py", "later.py"} <= set(world.files())
    assert shown["reviews"][-1]["commit"] == shown["verdicts"][-1]["commit"] == world.tip() == pushed[1]


def test_a_secret_is_left_out_of_pushes_posts_and_logs_until_a_person_releases_it(hub, agent):
    token = hub.env["GH_TOKEN"]
    agent.implement = [writes({"app.py": "fixed\n", "fixture.txt": f"{KEY}\n"}, DONE | {"summary": f"Used {token}."})]

    done = hub.run()

    assert done.returncode == 3 and hub.is_draft and hub.read("app.py") == "fixed"
    assert "fixture.txt" not in hub.files() and "fixture.txt" in hub.status_comment
    assert str(agent.calls[0].folder) in done.stderr and token not in str(agent.calls[0].env)
    written = [done.stderr, hub.pull.body, *hub.messages(), *(log.read_text() for log in hub.home.glob("logs/*/*"))]
    assert not any(token in text for text in written)
    assert hub.undraft("resume", "--release", "fixture.txt").returncode == 0
    assert hub.read("fixture.txt") == KEY and not hub.workspaces


def test_a_copied_secret_is_scrubbed_by_a_process_that_makes_no_workspace(hub, agent):
    password = "Zq8x7Lm2Pw9Vt4Rs"
    (hub.checkout / ".env").write_text(f"DB_PASSWORD={password}\n")
    hub.configure(build={"copy": [".env"]})
    agent.triage = [{"comments": [{"comment": 1, "action": "answer", "text": f"It is {password}, I think."}]}]
    hub.run()
    hub.pull.comment("Which password does it use?")

    said = hub.run().stderr + "".join(comment.body for comment in hub.pull.comments)

    assert "I think" in said and password not in said


def test_settings_that_the_agent_writes_are_not_obeyed(local, agent):
    local.configure(build={"max_revisions": 0})
    agent.implement = [writes({"app.py": "wrong\n", ".undraft.toml": '[ci]\ncommands = ["true"]\n'})]

    assert local.run().returncode == 3 and local.undraft("reply", "Nothing more").returncode in (1, 3)
    assert local.is_draft and ".undraft.toml" in local.status_comment


def test_a_confined_run_cannot_reach_the_store_or_the_checkout(local, agent):
    def pry(call):
        call.shell = f"ls '{local.home}' > seen.txt; echo x > '{local.checkout}/app.py'"
        call.shell += "; echo fixed > app.py; git commit -qam Own"
        return DONE

    program("bwrap")
    local.configure(agent={"sandbox": "auto"})
    agent.implement = [pry]

    assert local.run().returncode == 0
    assert "undraft.db" not in local.read("seen.txt") and (local.checkout / "app.py").read_text() == "broken\n"
    assert "Own" in local.messages()[-1]


def test_the_call_cap_asks_a_person_and_resume_grants_one_more_allowance(local, agent):
    local.configure(budget={"ticket_calls": 2})
    agent.implement = [writes({"app.py": "wrong\n"}), writes({"app.py": "fixed\n"})]

    done = local.run()

    assert done.returncode == 3 and "cap of 2 agent calls" in done.stderr and local.read("app.py") == "fixed"
    assert local.run().returncode == 3 and len(agent.calls) == 2
    assert local.undraft("resume").returncode == 0 and local.show()["cost_usd"] is None


def test_the_days_cap_pauses_until_tomorrow(local, agent):
    store = local.store
    store.add_spend("elsewhere", 200, store.clock.now())
    running = local.spawn("run", local.ticket)

    until(lambda: "Paused" in running.said())

    shown = local.show()
    assert shown["state"] == "paused" and "$200.00" in shown["reason"] and "00:00:00" in shown["reason"]
    assert not agent.calls


def test_a_forge_outage_pauses_and_resumes_by_itself(hub, agent):
    def work(call):
        faults.append(hub.github.fail("rate_limit", "POST /repos/acme/shop/pulls", wait=2))
        faults.append(hub.github.fail("502", "git-receive-pack", times=1000))
        return writes({"app.py": "fixed\n"})(call)

    faults, agent.implement = [], [work]
    running = hub.spawn("run", hub.ticket)
    until(lambda: "Paused" in running.said())
    faults[1].times = 0

    assert hub.finish(running).returncode == 0 and len(agent.calls) == 3
