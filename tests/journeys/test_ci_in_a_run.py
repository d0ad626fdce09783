"""What a run does about CI that is neither plainly green nor plainly red."""

import time

import pytest

from tests.rig.github.checks import BILLING, LOST_RUNNER, NEVER, PASS, Job
from tests.rig.puppet import NO_FINDINGS, UNCHANGED, writes
from tests.rig.world import until
from undraft.store.journal import Journal


def test_a_lost_runner_is_run_again_once_with_no_agent_call(hub, agent):
    hub.test = lambda _, attempt: PASS if attempt > 1 else LOST_RUNNER

    assert hub.run().returncode == 0
    assert len(agent.prompts()) == 1 and "lost its runner" in hub.status_comment


def test_a_runner_that_is_lost_twice_goes_to_a_person(hub, agent):
    hub.test = lambda *_: LOST_RUNNER

    assert hub.run().returncode == 3 and agent.roles == ["implement"] and hub.ci.reruns == 1


@pytest.mark.parametrize(("passes_on", "code"), [(2, 0), (3, 3)])
def test_a_failure_called_flaky_is_run_again_once_and_disclosed(hub, agent, passes_on, code):
    hub.test = lambda _, attempt: PASS if attempt >= passes_on else "FAILED test_timing"
    agent.implement += [UNCHANGED | {"checks": [{"name": "test", "result": "failed", "flaky": True}]}]

    assert hub.run().returncode == code
    assert hub.ci.reruns == 1 and "called flaky" in hub.status_comment


@pytest.mark.parametrize("word", ["billing", "approval"])
def test_what_no_code_can_fix_goes_to_a_person_with_no_further_call(hub, agent, word):
    hub.ci.workflow("Other", needs_approval=word == "approval", other=BILLING if word == "billing" else PASS)

    done = hub.run()

    assert done.returncode == 3 and word in done.stderr and agent.roles == ["implement"]


def test_tests_that_start_only_outside_draft_are_waited_for_and_red_goes_back_to_draft(hub, agent):
    def repair(call):
        seen.append((hub.is_draft, "Ready" in hub.status_comment))
        return writes({"app.py": "fixed properly\n"})(call)

    slow = Job(lambda files, _: PASS if "properly" in files["app.py"] else "FAILED e2e", only_outside_draft=True)
    hub.ci.workflow("Slow", e2e=slow)
    hub.ci.required += ["e2e"]
    seen, agent.implement = [], [*agent.implement, repair]

    done = hub.run()

    assert done.returncode == 0 and seen == [(True, False)] and not hub.is_draft
    assert done.stderr.count("provisionally") == 2 and done.stderr.count("] Ready") == 1


def test_a_check_that_turns_red_during_the_review_keeps_the_draft(hub, agent):
    def review(call):
        hub.ci.status("audit", "FAILED audit").start(hub.tip())
        return {"findings": []}

    hub.configure(build={"max_revisions": 0})
    agent.review = [review]

    assert hub.run().returncode == 3 and hub.is_draft


def test_a_head_that_gets_no_ci_after_one_that_did_stays_a_draft(hub, agent):
    def fix(call):
        hub.workflow.is_silent = True
        return writes({"app.py": "fixed\n"})(call)

    hub.configure(ci={"grace": "1s"})
    agent.implement = [writes({"app.py": "wrong\n"}), fix]

    assert hub.run().returncode == 3 and hub.is_draft


def test_a_conflict_with_the_base_is_resolved_before_ci_counts(hub, agent):
    def work(call):
        hub.push({"app.py": "theirs\n"}, "main")
        return writes({"app.py": "fixed\n"})(call)

    agent.implement = [work, writes({"app.py": "fixed, and theirs\n"})]

    assert hub.run().returncode == 0
    assert "A merge is in progress" in agent.prompts()[1] and not hub.pull.conflicts


def test_a_restart_mid_wait_keeps_the_first_deadline(hub):
    hub.test = lambda *_: NEVER
    running = hub.spawn("run", hub.ticket)
    until(lambda: "is running" in running.said())
    running.kill()
    hub.finish(running)
    assert "nothing is driving it" in hub.undraft("status").stdout
    began = next(entry["at"] for entry in hub.show()["timeline"] if entry["event"] == "delivered")

    hub.configure(ci={"timeout": "1s"})
    done = hub.run()

    assert done.returncode == 3 and "did not finish" in done.stderr and "is running" not in done.stderr
    assert Journal(hub.store, hub.show()["id"]).run.head.waiting_since == began


def test_tests_that_a_person_started_by_ending_the_draft_are_not_taken_for_missing(hub, agent):
    def review(call):
        hub.github.clock = lambda: time.time() - 20
        hub.pull.set_draft(False)
        hub.github.clock = time.time
        return NO_FINDINGS

    hub.configure(ci={"grace": "5s"}, review={"panel": [{"lens": "adversarial"}]})
    hub.ci.workflow("Slow", e2e=Job(PASS, only_outside_draft=True))
    agent.review = [review]

    assert hub.run().returncode == 0
