"""How a server carries runs: through waits, news, stops and restarts."""

import math
import sqlite3
import time
from contextlib import closing

import psutil

from tests.rig.github.checks import NEVER, Job
from tests.rig.puppet import DONE, HANGS, answering, finds, writes
from tests.rig.serving import deliver, serve_briskly, stop, wait_for
from tests.rig.world import until
from undraft.operations import answer
from undraft.rules.events import Resumed
from undraft.store.journal import Journal
from undraft.store.tables import events, runs


def test_a_detached_ticket_is_suspended_by_sigterm_and_continued_by_the_next_start(world, agent):
    assert "No server works on" in world.run("--detach").stderr
    agent.implement = [writes({"app.py": "fixed\n"}, HANGS), lambda _: DONE]
    server = serve_briskly(world)
    assert world.run("--detach").returncode == 0
    until(lambda: list(world.home.glob("logs/*/001-*.log")) and next(world.home.glob("logs/*/001-*")).read_text())
    children = psutil.Process(server.pid).children(recursive=True)

    stop(world, server)

    assert children and not psutil.wait_procs(children, timeout=2)[1]
    assert not world.tip() and len(world.workspaces) == 1 and world.show()["state"] == "working"
    server = serve_briskly(world)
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

    server = serve_briskly(hub)
    until(lambda: hub.read("app.py") == "fixed, politely")
    wait_for(hub, "ready")
    hub.push({"app.py": "moved on\n"}, "main")

    until(lambda: hub.read("app.py") == "fixed, and merged")
    wait_for(hub, "ready")

    # News that does not show yet is looked for once more.
    deliver(server, "issue_comment", hub.repo, issue={"number": hub.pull.number})
    until(lambda: wait_for(hub, "ready")[0].due_at)
    stop(hub, server)


def test_a_working_agent_is_stopped_by_a_webhook_alone_and_an_outage_loses_no_news(hub, agent):
    hub.github.fail("502", "query Pulse", times=math.inf)
    agent.implement = [writes({"app.py": "half\n"}, HANGS)]
    hub.issue.label("undraft")
    server = serve_briskly(hub)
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


def test_a_run_that_waits_for_ci_hears_a_word_in_mid_look_and_is_still_watched_once_resumed(hub, agent):
    def comes_to_wait(calls):
        until(lambda: len(agent.calls) == calls)
        return until(lambda: [row for row in wait_for(hub, "waiting") if ":" in (row.mark or "") and not row.cues])[0]

    hub.workflow.jobs["test"] = Job(takes=10**6)
    agent.implement = [writes({"app.py": "fixed\n"}), writes({"app.py": "fixed, politely\n"})]
    hub.issue.label("undraft")
    server = serve_briskly(hub)
    comes_to_wait(1)
    # So that no other news wakes the run.
    blind = hub.github.fail("502", "query Pulse", times=10**6)
    until(lambda: blind.times < 10**6)
    waiting = comes_to_wait(1)
    journal = Journal(hub.store, waiting.id)
    assert waiting.due_at > waiting.updated_at + 10, "the run polls by itself"

    delay = hub.github.fail("secondary_rate_limit", "GET .*/commits/.*/status", wait=1)
    deliver(server, "issues", hub.repo, issue={"number": 1})
    until(lambda: not delay.times)
    answer.reply(journal, "Be polite.")
    # Sooner than the second look that any cue gets.
    until(lambda: len(agent.calls) == 2, seconds=15)
    blind.times = 0
    comes_to_wait(2)

    journal.append(Resumed(settings=journal.run.settings, flags={}, passes_gate=False))
    known = len(hub.github.requests)
    until(lambda: sum(request.operation == "query Pulse" for request in hub.github.requests[known:]) >= 2, seconds=15)
    hub.ci.suites[-1].runs["test"].ends = time.time()
    until(lambda: "review" in agent.roles, seconds=15)
    stop(hub, server)


def test_a_timeout_passes_in_silence(hub, agent):
    hub.test = lambda *_: NEVER
    hub.configure(ci={"timeout": "3s"})
    hub.issue.label("undraft")
    server = serve_briskly(hub)

    [parked] = wait_for(hub, "needs_you")

    assert "did not finish within 3 seconds" in parked.reason
    stop(hub, server)


def test_a_run_that_the_server_cannot_take_up_says_why_until_it_can(local):
    assert local.run().returncode == 0
    store, first = local.store, events.update().where(events.c.position == 1)
    store.write(first.values(version=events.c.version + 1))
    server = serve_briskly(local)
    until(lambda: "stuck" in store.runs()[0].reason)
    assert "written by a newer Undraft" in local.undraft("status", "--json").stdout

    store.write(first.values(version=events.c.version - 1))
    store.write(runs.update().values(queued_until=None))

    until(lambda: "stuck" not in store.runs()[0].reason)
    stop(local, server)


def test_a_ready_run_goes_back_to_draft_when_a_blocker_is_reopened(hub, agent):
    hub.configure(build={"max_revisions": 1})
    agent.review = [finds("critical", "It drops the tax", unless="twice")]
    agent.implement += [writes({"app.py": "fixed twice\n"}, answering("fixed"))]
    assert hub.run().returncode == 0
    hub.pull.threads[0].unresolve()

    server = serve_briskly(hub)

    assert wait_for(hub, "needs_you")[0].reason == "1 finding still blocks" and hub.is_draft
    stop(hub, server)
