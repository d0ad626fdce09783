"""How a server carries runs: through waits, news, stops and restarts."""

import math
import sqlite3
from contextlib import closing

import psutil

from tests.rig.github.checks import NEVER
from tests.rig.puppet import DONE, HANGS, writes
from tests.rig.serving import deliver, serve, stop, wait_for
from tests.rig.world import until


def test_a_detached_ticket_is_suspended_by_sigterm_and_continued_by_the_next_start(world, agent):
    assert "No server works on" in world.run("--detach").stderr
    agent.implement = [writes({"app.py": "fixed\n"}, HANGS), lambda _: DONE]
    server = serve(world)
    assert world.run("--detach").returncode == 0
    until(lambda: list(world.home.glob("logs/*/001-*.log")) and next(world.home.glob("logs/*/001-*")).read_text())
    children = psutil.Process(server.pid).children(recursive=True)

    stop(world, server)

    assert children and not psutil.wait_procs(children, timeout=2)[1]
    assert not world.tip() and len(world.workspaces) == 1 and world.show()["state"] == "working"
    server = serve(world)
    wait_for(world, "ready")
    assert world.read("app.py") == "fixed" and len(world.messages()) == 1 and "undraft:" not in world.messages()[0]
    with closing(sqlite3.connect(world.home / "undraft.db-jobs")) as jobs:
        assert (
            len(jobs.execute("SELECT DISTINCT executor_id FROM workflow_status WHERE status = 'SUCCESS'").fetchall())
            < 2
        )

    world.merge()
    wait_for(world, "merged")
    stop(world, server)


def test_a_ready_run_hears_of_feedback_from_while_no_server_ran_and_of_a_conflict(hub, agent):
    resolve = writes({"app.py": "fixed, and merged\n"})
    agent.implement = [writes({"app.py": "fixed\n"}), writes({"app.py": "fixed, politely\n"}), resolve]
    agent.triage = [{"comments": [{"comment": 1, "action": "instruct", "text": "Be polite."}]}]
    assert hub.run().returncode == 0
    hub.pull.comment("Please be polite.", by=hub.repo.collaborator("writer"))

    server = serve(hub)
    until(lambda: hub.read("app.py") == "fixed, politely")
    wait_for(hub, "ready")
    hub.push({"app.py": "moved on\n"}, "main")

    until(lambda: hub.read("app.py") == "fixed, and merged")
    wait_for(hub, "ready")
    stop(hub, server)


def test_a_working_agent_is_stopped_by_a_webhook_alone_and_an_outage_loses_no_news(hub, agent):
    hub.github.fail("502", "query Pulse", times=math.inf)
    agent.implement = [writes({"app.py": "half\n"}, HANGS)]
    hub.issue.label("undraft")
    server = serve(hub)
    until(lambda: agent.calls)
    hub.issue.close()
    deliver(server, "issues", hub.repo, issue={"number": 1})
    assert wait_for(hub, "cancelled")[0].reason == "the issue was closed" and hub.read("app.py") == "half"

    agent.implement = [writes({"app.py": "fixed\n"})]
    hub.repo.open_issue("Second", "Another.", labels=["undraft"])
    wait_for(hub, "ready")
    outage = hub.github.fail("502", "GET .*/pulls/", times=math.inf)
    hub.pull.close()
    deliver(server, "pull_request", hub.repo, pull_request={"number": hub.pull.number})
    until(lambda: hub.store.pauses())
    outage.times = 0
    wait_for(hub, "cancelled", 2)
    stop(hub, server)


def test_a_timeout_passes_in_silence_without_the_run_polling(hub, agent):
    hub.test = lambda *_: NEVER
    hub.configure(ci={"timeout": "12s"})
    hub.issue.label("undraft")
    server = serve(hub)

    [parked] = wait_for(hub, "needs_you")

    assert "did not finish within 12 seconds" in parked.reason
    # The first look, one when the watcher begins, and one at the deadline.
    assert (
        sum(request.path.endswith("/actions/runs") and "head_sha" in request.query for request in hub.github.requests)
        <= 4
    )
    stop(hub, server)
