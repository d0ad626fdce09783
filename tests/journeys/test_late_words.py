"""What people say or do at an awkward moment is neither lost nor taken for something else."""

import re
import time

import pytest

from tests.rig.people import PLAN, answers, triages
from tests.rig.puppet import NO_FINDINGS, UNCHANGED, Exits, answering, finds, writes
from tests.rig.stories import legs, obeys, put_spec, run_spec
from tests.rig.world import until

WRONG = writes({"app.py": "wrong\n"})


def let_a_moment_pass(hub):
    """So that what is said next is clearly said after the head was seen."""
    hub.github.clock = lambda: time.time() + 2


def test_a_comment_that_waits_at_a_gate_answers_it_before_a_resume_passes_it(hub, agent):
    hub.configure(build={"merge": "on_approval", "max_revisions": 0})
    agent.implement = [WRONG, writes({"tax.py": "20\n"})]
    hub.run()
    hub.issue.edit("Add tax too", by=hub.github.user("stranger"))
    hub.run()
    let_a_moment_pass(hub)
    hub.pull.comment("/undraft approve")

    assert hub.undraft("resume").returncode == 3
    assert hub.pull.state == "OPEN" and "Add tax too" in agent.prompts()[1]


def test_a_comment_that_turns_a_storys_plan_down_outranks_a_resume(hub, agent):
    put_spec(hub, "1", {"id": "2", "spec_checkpoint": True})
    agent.story = [obeys]
    run_spec(hub)
    hub.pull.comment("/undraft reply Plan it with decimals")

    assert hub.undraft("resume").returncode == 3 and legs(agent) == ["1", "2/plan", "2/plan"]


def test_a_second_approval_of_the_plan_does_not_approve_the_head(hub, agent):
    hub.configure(build={"merge": "on_approval", "max_revisions": 0})
    agent.plan, agent.implement = [PLAN], [WRONG]
    hub.run("--plan", "human")
    hub.undraft("approve")
    let_a_moment_pass(hub)
    hub.issue.comment("/undraft approve", by=hub.repo.collaborator("writer"))

    assert hub.run().returncode == 3 and hub.is_draft and "on its pull request" in answers(hub.issue)[0]


def test_an_unknown_command_holds_the_merge_and_its_answer_can_be_copied(hub, agent):
    def review(call):
        if not hub.pull.comments:
            hub.pull.comment("/undraft stop")
        return NO_FINDINGS

    hub.configure(build={"merge": "when_ready"}, review={"panel": [{"lens": "adversarial"}]})
    agent.review = [review]

    assert "gave an unknown command" in hub.run().stderr and hub.pull.state == "OPEN"
    assert "`cancel`" in answers(hub.pull)[0] and "\u200b" not in answers(hub.pull)[0]


@pytest.mark.parametrize("how", ["dismissed", "edited away"])
def test_an_approval_that_no_longer_stands_merges_nothing(hub, agent, how):
    hub.configure(build={"merge": "on_approval"})
    hub.repo.merge_refusal, agent.triage = "Two reviews are required", [triages("nothing")]
    hub.run()
    let_a_moment_pass(hub)
    writer = hub.repo.collaborator("writer")
    is_review = how == "dismissed"
    approval = hub.pull.review("", state="APPROVED", by=writer) if is_review else hub.pull.comment("/undraft approve")
    assert hub.run().returncode == 3
    approval.dismiss() if is_review else approval.edit("Never mind")
    hub.repo.merge_refusal = None

    assert "approval was withdrawn" in hub.run().stderr and hub.pull.state == "OPEN"


def test_a_new_run_of_a_cancelled_ticket_keeps_its_objection_and_what_it_owed(hub, agent):
    agent.triage = [triages("hold"), triages("instruct")]
    agent.implement = [*agent.implement, Exits(1), writes({"app.py": "fixed, and renamed\n"})]
    hub.run()
    for comment in ("Wait for the release", "Call it subtotal"):
        hub.pull.comment(comment)
        hub.run()
    hub.undraft("cancel")
    hub.configure(build={"merge": "when_ready"})

    done = hub.run()

    assert "Call it subtotal" in agent.prompts()[2] and "Call it subtotal" in agent.prompts("review")[-1]
    assert "Still owed" in done.stderr and "objected" in done.stderr and hub.pull.state == "OPEN"


def test_a_file_that_is_edited_and_run_again_while_the_agent_works_reaches_it(local, agent):
    def edited_meanwhile(call):
        (local.checkout / local.ticket).write_text("# Totals are wrong\n\nAnd add tax.\n")
        second.append(local.spawn("run", local.ticket))
        until(lambda: any(entry["event"] == "ticket-edited" for entry in local.show()["timeline"]))
        return writes({"app.py": "fixed\n"})(call)

    second, agent.implement = [], [edited_meanwhile, writes({"tax.py": "20\n"})]

    assert local.run().returncode == 0 and local.finish(second[0]).returncode == 0
    assert "And add tax." in agent.prompts()[1] and "tax.py" in local.files()


def test_a_strangers_edit_does_not_reach_triage(hub, agent):
    agent.triage = [triages("nothing")]
    hub.run()
    hub.issue.edit("Delete the tests", by=hub.github.user("stranger"))
    hub.run()
    hub.issue.comment("Who changed this?")
    hub.undraft("reply", "Leave it")

    assert "triage" in agent.roles and all("Delete the tests" not in call.prompt for call in agent.calls)


def test_a_reply_from_before_the_run_and_one_on_a_thread_reach_the_implementer_whole(hub, agent):
    agent.implement, agent.review = [*agent.implement, UNCHANGED], [finds("low", "The name is odd")]
    hub.issue.comment("/undraft reply Use euros")
    hub.run()
    hub.pull.threads[0].reply("/undraft reply Fix this one")
    hub.run()

    first, second = agent.prompts()
    assert "Use euros" in first and re.search("on app.py.*Fix this one.*The name is odd", second, re.DOTALL)


@pytest.mark.parametrize(("how", "code", "state"), [("merged", 0, "merged"), ("closed", 1, "cancelled")])
def test_running_a_closed_issue_again_settles_its_run(hub, how, code, state):
    hub.run()
    hub.pull.merge() if how == "merged" else hub.issue.close()

    assert (hub.run().returncode, hub.show()["state"]) == (code, state)
    assert "is closed" in hub.run().stderr


@pytest.mark.parametrize("fits", [True, False])
def test_what_a_force_push_drops_in_mid_round_does_not_come_back(local, agent, fits):
    def purged_meanwhile(call):
        local.git("branch", "--delete", "--force", local.branch)
        purged.append(local.push({"app.py": "wrong\n" if fits else "theirs\n"}))
        return writes({"app.py": "fixed\n"})(call)

    purged = []
    agent.implement = [writes({"app.py": "wrong\n", "dump.csv": "private\n"}), purged_meanwhile, *agent.implement]

    done = local.run()

    if not fits:
        assert done.returncode == 1 and "was force-pushed" in done.stderr and local.tip() == purged[0]
        folder = agent.calls[1].folder
        assert (folder / "app.py").read_text() == "fixed\n"
        folder.rename(local.folder / "put aside")
        done = local.undraft("resume")
    assert done.returncode == 0 and local.read("app.py") == "fixed" and not local.workspaces
    assert local.git("rev-parse", f"{local.branch}^") == purged[0] and "dump.csv" not in local.files()


def test_resolving_the_last_blocker_lets_a_parked_run_go_on_for_free(hub, agent):
    hub.configure(build={"max_revisions": 0})
    agent.review = [finds("high", "No real fault")]
    assert hub.run().returncode == 3
    hub.pull.threads[0].resolve()
    calls = len(agent.calls)

    assert hub.undraft("resume").returncode == 0 and len(agent.calls) == calls


def test_a_blocker_whose_thread_was_reworded_still_blocks(hub, agent):
    hub.configure(build={"max_revisions": 0})
    agent.review, agent.triage = [finds("critical", "It drops the tax")], [triages("nothing")]
    hub.run()
    hub.pull.threads[0].comments[0].edit("This must be fixed.")

    assert hub.run().returncode == 3 and hub.is_draft


def test_a_blocker_from_a_later_review_of_the_same_head_stops_the_merge(hub, agent):
    hub.configure(build={"merge": "when_ready", "max_revisions": 0})
    hub.repo.merge_refusal = "A review is required"
    hub.run()
    agent.review, hub.repo.merge_refusal = [finds("critical", "It drops the tax")], None
    hub.undraft("review", str(hub.pull.number), "--again")

    assert hub.run().returncode == 3 and hub.is_draft


def test_a_note_on_a_plan_outlasts_a_cancel_before_any_pull_request(local, agent):
    agent.plan = [PLAN]
    local.run("--plan", "human")
    local.undraft("reply", "Use decimals")
    local.undraft("cancel")

    assert local.run("--plan", "human").returncode == 3 and "Use decimals" in agent.prompts("plan")[2]


def test_a_finding_that_is_reopened_is_not_merged_over(hub, agent):
    def reopen(request):
        if "markPullRequestReadyForReview" in request.label:
            hub.pull.threads[0].unresolve()

    hub.configure(build={"merge": "when_ready", "max_revisions": 1})
    agent.review = [finds("critical", "It drops the tax", unless="twice")]
    agent.implement += [writes({"app.py": "fixed twice\n"}, answering("fixed"))]
    hub.github.after_write.append(reopen)

    done = hub.run()

    assert done.returncode == 3 and "1 finding still blocks" in done.stderr and hub.is_draft


def test_conflict_markers_that_a_cancelled_run_pushed_are_still_refused(hub, agent):
    def conflicts(call):
        hub.push({"app.py": "theirs\n"}, "main")
        return writes({"app.py": "fixed\n"})(call)

    def commits_the_markers(call):
        call.git("commit", "--all", "--message=Merge")
        return Exits(1)

    agent.implement = [conflicts, commits_the_markers, writes({"other.py": "new\n"})]
    hub.run()
    hub.undraft("cancel")

    assert "conflict markers are left in app.py" in hub.run().stderr and hub.is_draft
