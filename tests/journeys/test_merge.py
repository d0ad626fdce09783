"""Approvals, merges, conflicts and cancelling."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from tests.rig.github import ApiError
from tests.rig.github.checks import PASS
from tests.rig.puppet import DONE, HANGS, UNCHANGED, Exits, writes
from tests.rig.world import FAILURE, FILES, until


def park_red(world, **build):
    world.configure(build={"max_revisions": 0, **build})
    world.agent.implement = [writes({"app.py": "wrong\n"})]
    assert world.run().returncode == 3


def test_an_approval_takes_a_red_head_out_of_draft(world):
    park_red(world)

    assert world.undraft("approve").returncode == 0
    assert not world.is_draft and "approved" in world.status_comment and "is red" in world.status_comment


def test_an_approval_in_the_terminal_does_not_cover_a_commit_pushed_since(world):
    park_red(world)
    world.push({"unseen.py": "new\n"})

    done = world.undraft("approve")

    assert done.returncode == 3 and world.is_draft and "That approval was for" in done.stderr


def test_only_a_writers_approval_of_the_current_head_merges(hub):
    park_red(hub, merge="on_approval")
    writer = hub.repo.collaborator("writer")
    hub.pull.review("", state="APPROVED", by=writer)
    hub.pull.comment("/undraft approve")
    hub.push({"unseen.py": "new\n"})
    hub.pull.review("", state="APPROVED", by=hub.github.user("stranger"))

    assert hub.run().returncode == 3 and hub.is_draft

    approved = hub.tip()
    hub.pull.review("", state="APPROVED", by=writer)
    assert hub.run().returncode == 0
    assert hub.pull.state == "MERGED" and hub.repo.read("main", "unseen.py") and not hub.tip()
    assert hub.show()["head"] == approved


def test_the_solo_user_approves_by_comment_and_a_branch_that_cannot_be_deleted_is_only_a_warning(hub):
    hub.configure(build={"merge": "on_approval"})
    hub.repo.merge_methods = {"rebase"}
    assert hub.run().returncode == 0 and hub.pull.state == "OPEN"
    hub.github.fail(ApiError(422, "Cannot delete this protected branch").response(), "DELETE ")
    hub.pull.comment("/undraft approve")

    done = hub.run()

    assert done.returncode == 0 and hub.pull.merged_by_method == "rebase" and "Could not delete" in done.stderr


@pytest.mark.parametrize("how", ["review", "comment"])
def test_an_approval_that_is_taken_back_merges_nothing(hub, agent, how):
    hub.configure(build={"merge": "on_approval"})
    agent.triage = [{"comments": [{"comment": 1, "action": "hold" if how == "comment" else "nothing"}]}]
    writer = hub.repo.collaborator("writer")
    hub.run()
    hub.pull.review("", state="APPROVED", by=writer)
    hub.pull.review("Wait for the release", state="COMMENTED" if how == "comment" else "CHANGES_REQUESTED", by=writer)

    done = hub.run()

    assert hub.pull.state == "OPEN" and "writer objected" in done.stderr
    assert hub.undraft("approve").returncode == 0 and hub.pull.state == "MERGED"


def test_when_ready_does_not_merge_over_feedback_that_changed_nothing(hub, agent):
    def review(call):
        if not hub.pull.comments:
            hub.pull.comment("/undraft reply Rename it first")
        return {"findings": []}

    hub.configure(build={"merge": "when_ready"}, review={"panel": [{"lens": "adversarial"}]})
    agent.implement, agent.review = [*agent.implement, UNCHANGED], [review]

    assert "the feedback led to no change" in hub.run().stderr and hub.pull.state == "OPEN"


def test_a_change_that_was_undone_to_turn_ci_green_is_not_ready(hub, agent):
    hub.configure(build={"merge": "when_ready"})
    hub.test = lambda files, _: FAILURE if "risky" in files["app.py"] else PASS
    agent.implement = [writes({"app.py": "risky\n"}), writes({"app.py": FILES["app.py"]})]

    done = hub.run()

    assert done.returncode == 3 and "no change is left" in done.stderr and hub.is_draft and "review" not in agent.roles


def test_when_ready_never_merges_a_red_head(hub):
    park_red(hub, merge="when_ready")

    assert hub.pull.state == "OPEN"


def test_a_head_that_moves_just_before_the_merge_goes_round_again(hub, agent):
    hub.configure(build={"merge": "when_ready"})
    pushed = []
    hub.github.before_write.append(
        lambda request: request.label.endswith("/merge") and not pushed and pushed.append(hub.push({"late.py": "x\n"}))
    )

    assert hub.run().returncode == 0
    assert hub.pull.state == "MERGED" and hub.show()["reviews"][-1]["commit"] == pushed[0]


def test_a_refused_merge_parks_with_the_forges_reason_and_resume_tries_again(hub):
    hub.configure(build={"merge": "when_ready"})
    hub.repo.merge_refusal = "Changes must be made through the merge queue"

    done = hub.run()

    assert done.returncode == 3 and "merge queue" in done.stderr and not hub.is_draft
    hub.repo.merge_refusal = None
    assert hub.undraft("resume").returncode == 0 and hub.pull.state == "MERGED"


def test_a_ready_pull_request_that_comes_to_conflict_is_repaired_in_draft(hub, agent):
    was_draft = []

    def leave_markers(call):
        was_draft.append(hub.is_draft)
        return DONE

    agent.implement = [*agent.implement, leave_markers, writes({"app.py": "fixed, and theirs\n"})]
    hub.run()
    theirs = hub.push({"app.py": "theirs\n"}, "main")

    assert hub.run().returncode == 0
    assert was_draft == [True] and "conflict markers are left" in agent.prompts()[2]
    assert not hub.is_draft and hub.forge_git("merge-base", theirs, hub.tip()) == theirs


@pytest.mark.parametrize("how", ["terminal", "comment", "closed issue", "closed pull request"])
def test_cancelling_ends_the_agent_and_keeps_its_work(hub, agent, how):
    agent.implement = [writes({"app.py": "wrong\n"}), writes({"half.py": "begun\n"}, HANGS)]
    running = hub.spawn("run", hub.ticket)
    until(lambda: len(agent.calls) == 2 and (agent.calls[1].folder / "half.py").exists())
    descendants = psutil.Process(running.pid).children(recursive=True)

    if how == "terminal":
        assert hub.undraft("cancel").returncode == 0
    elif how == "comment":
        hub.pull.comment("/undraft cancel")
    else:
        (hub.issue if how == "closed issue" else hub.pull).close()
    done = hub.finish(running)

    assert done.returncode == 1 and hub.show()["state"] == "cancelled"
    assert descendants and not any(process.is_running() for process in descendants)
    if how == "closed pull request":
        assert "half.py" not in hub.files() and str(agent.calls[1].folder) in done.stderr
        assert (agent.calls[1].folder / "half.py").exists()
    else:
        assert "half.py" in hub.files() and not hub.workspaces


@pytest.fixture
def notices(local):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        local.configure(notify={"urls": [f"json://127.0.0.1:{server.server_port}/", "not a url"]})
        yield received
        server.shutdown()


def test_one_notice_goes_out_for_each_rest_and_a_bad_url_fails_nothing(local, agent, notices):
    local.configure(build={"max_revisions": 0})
    agent.implement = [Exits(1), writes({"app.py": "wrong\n"}), writes({"app.py": "fixed\n"})]

    codes = [local.run().returncode for _ in range(3)] + [local.undraft("resume").returncode]

    assert codes == [1, 3, 3, 0]
    assert [notice["title"].split(": ")[1] for notice in notices] == ["Failed", "Needs you", "Ready"]
    assert all(part in notices[1]["message"] for part in ("is red", local.url, "undraft resume"))
