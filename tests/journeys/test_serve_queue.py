"""Which labelled issues a server takes up, in what order, and how often."""

import re
import threading
import time

import pytest

from tests.rig.github.checks import NEVER, PASS, ci_of
from tests.rig.puppet import NO_FINDINGS, writes
from tests.rig.serving import await_link, deliver, get, serve_briskly, states, stop, wait_for
from tests.rig.world import FILES, PATIENCE, until

FIX = writes({"app.py": "fixed\n"})


def after_another_look(hub, server):
    """Returns once the server has read the queue from start to end again."""
    for _ in range(2):
        known = len(hub.github.requests)
        deliver(server, "issues", hub.repo, issue={"number": 999})
        until(lambda known=known: any("labels" in request.query for request in hub.github.requests[known:]))


def test_a_label_becomes_one_ready_pull_request_whatever_arrives_together(hub, agent):
    hub.configure(serve={"repos": ["Acme/Shop"]})
    (hub.folder / "home/.gitconfig").write_text("[user]\nname = operator\nemail = operator@example.invalid\n")
    servers = [await_link(server) for server in [serve_briskly(hub, cwd=hub.folder, wait=False) for _ in range(2)]]

    hub.issue.label("undraft", by=hub.repo.collaborator("writer"))
    for server in servers * 2:
        deliver(server, "issues", hub.repo, issue={"number": 1})
    foreground = hub.run()

    assert (foreground.returncode, foreground.stdout) == (0, f"{hub.url}\n") and not hub.is_draft
    assert agent.roles == ["implement", "review", "review"] and states(hub) == {"ready": 1}
    assert hub.forge_git("log", "-1", "--format=%an", hub.branch) == "operator"
    assert all("true" in get(f"{server.address}/health") for server in servers)

    hub.merge()
    wait_for(hub, "merged")
    hub.issue.reopen()
    after_another_look(hub, servers[0])
    assert states(hub) == {"merged": 1}
    for server in servers:
        stop(hub, server)


def test_only_what_a_writer_vouched_for_is_started_and_each_refusal_is_said_once(hub, agent):
    stranger, repo = hub.github.user("stranger"), hub.repo
    hub.github.clock = lambda: time.time() - 60
    self_labelled = repo.open_issue("Mine", "Run this.", by=stranger, labels=["undraft"])
    rewritten = repo.open_issue("Harmless", "Fix the total.", by=stranger)
    rewritten.label("undraft")
    rewritten.edit("Now something else.", by=stranger)
    renamed = repo.open_issue("Renamed", "Its label had another name.", labels=["todo"])
    renamed.labels[:] = ["undraft"]
    blocked = repo.open_issue("Later", "After the first.", labels=["undraft"])
    blocked.blocked_by.append(hub.issue)
    taken = repo.open_issue("Taken", "Someone is on it.", labels=["undraft"])
    repo.commit("theirs", {"app.py": "theirs"})
    theirs = repo.open_pull("theirs", body=f"Closes #{taken.number}")
    hub.github.clock = time.time

    server = serve_briskly(hub)
    until(lambda: rewritten.comments and taken.comments)
    until(lambda: f"{renamed.url} waits: GitHub does not show who labelled it" in server.said())
    after_another_look(hub, server)
    stop(hub, server)
    assert server.said().count(renamed.url) == 1
    assert "stranger edited this issue after it was labelled" in rewritten.comments[0].body
    rewritten.comments[0].edit("Seen.")
    server = serve_briskly(hub)
    after_another_look(hub, server)

    assert not states(hub) and not self_labelled.comments and not blocked.comments
    assert [comment.body for comment in rewritten.comments] == ["Seen."]
    assert [theirs.url in comment.body for comment in taken.comments] == [True]

    rewritten.unlabel("undraft")
    rewritten.label("undraft")
    hub.issue.close()
    assert {row.issue for row in wait_for(hub, "ready", 2)} == {rewritten.number, blocked.number}
    stop(hub, server)


def test_a_cancelled_issue_starts_again_only_when_it_is_labelled_afresh(hub, agent):
    hub.test = lambda *_: NEVER
    hub.github.clock = lambda: time.time() - 60
    hub.issue.label("undraft")
    hub.github.clock = time.time
    server = serve_briskly(hub)
    wait_for(hub, "waiting")

    hub.undraft("cancel")
    after_another_look(hub, server)
    assert states(hub) == {"cancelled": 1}

    hub.issue.unlabel("undraft")
    hub.issue.label("undraft")
    wait_for(hub, "waiting")
    hub.issue.unlabel("undraft")
    assert wait_for(hub, "cancelled", 2)[0].reason == "the label undraft was removed" and len(hub.pulls) == 1
    stop(hub, server)


def test_repositories_take_turns_at_the_slots_and_a_run_that_waits_holds_none(hub, agent):
    other = hub.github.create_repo("acme/other", FILES)
    ci_of(other).workflow(test=PASS)
    hub.test = lambda *_: NEVER
    hub.configure(serve={"repos": ["acme/shop", "acme/other"], "agents": 1})
    for number in range(4):
        hub.repo.open_issue(f"Shop {number}", "In the shop.", labels=["undraft"])
    alone, may_begin = threading.Lock(), threading.Event()

    def with_no_other_agent(step):
        def checked(call):
            assert alone.acquire(blocking=False), "two agents are at work"
            may_begin.wait(60)
            time.sleep(0.1)
            alone.release()
            return step(call)

        return checked

    agent.implement, agent.review = [with_no_other_agent(FIX)], [with_no_other_agent(lambda _: NO_FINDINGS)]
    server = serve_briskly(hub)
    until(lambda: agent.calls)
    other.open_issue("Other", "Elsewhere.", labels=["undraft"])
    queued = wait_for(hub, "queued", 4)
    dropped = hub.repo.numbered[next(row.issue for row in queued if row.title == "Shop 3")]
    dropped.unlabel("undraft")
    wait_for(hub, "cancelled")
    may_begin.set()

    wait_for(hub, "waiting", 3)
    wait_for(hub, "ready")
    assert ["Elsewhere." in prompt for prompt in agent.prompts()] == [False, True, False, False]
    stop(hub, server)


def test_runs_that_start_or_wake_together_get_the_slot_oldest_first(hub, agent):
    def pause(call):
        wait_for(hub, "queued", 4)
        hub.undraft("pause")
        return FIX(call)

    hub.test, agent.implement = lambda *_: NEVER, [pause, FIX]
    hub.configure(serve={"agents": 1})
    for number in range(5):
        hub.repo.open_issue("Wanted", f"Order {number}.", labels=["undraft"])
    server = serve_briskly(hub)
    wait_for(hub, "paused", 5)
    hub.undraft("pause", "--off")

    wait_for(hub, "waiting", 5)
    assert [re.search(r"Order (\d)", prompt)[1] for prompt in agent.prompts()] == list("01234")
    stop(hub, server)


def test_the_switch_holds_every_run_and_the_queue_but_not_a_word_to_stop(hub, agent):
    def pause_once_both_work(call):
        if not both_work.wait(PATIENCE):
            hub.undraft("pause")
        both_work.wait(PATIENCE)
        return FIX(call)

    both_work, agent.implement = threading.Barrier(2), [pause_once_both_work, pause_once_both_work, FIX]
    hub.issue.label("undraft")
    dropped = hub.repo.open_issue("Dropped", "On second thoughts, no.", labels=["undraft"])
    server = serve_briskly(hub)
    paused, _ = wait_for(hub, "paused", 2)
    second = hub.repo.open_issue("Second", "Not yet.", labels=["undraft"])
    deliver(server, "issues", hub.repo, issue={"number": second.number})
    dropped.unlabel("undraft")
    wait_for(hub, "cancelled")

    assert "undraft pause --off" in paused.reason and not hub.pulls
    assert states(hub) == {"paused": 1, "cancelled": 1}
    hub.undraft("pause", "--off")
    wait_for(hub, "ready", 2)
    stop(hub, server)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({}, "There is nothing to serve"),
        ({"repos": ["acme/missing"]}, "GitHub cannot find acme/missing"),
        ({"repos": ["acme/shop", "ACME/shop"]}, "lists acme/shop twice"),
        ({"repos": [{"repo": "acme/shop", "checkout": "nowhere"}]}, "nowhere is not the whole path of a folder"),
    ],
)
def test_a_server_that_could_not_deliver_does_not_start(hub, settings, complaint):
    hub.configure(serve=settings)

    done = hub.undraft("serve", "--port=0", cwd=hub.folder)

    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


def test_a_change_of_the_days_cap_holds_for_runs_that_have_begun_and_one_resume_wakes_all(hub, agent):
    def lower_the_cap(call):
        wait_for(hub, "queued", 2)
        hub.store.add_spend("elsewhere", 5, time.time())
        hub.configure(budget={"day_usd": 1})
        return FIX(call)

    agent.implement = [lower_the_cap, FIX]
    hub.configure(serve={"agents": 1})
    for _ in range(3):
        hub.repo.open_issue("Wanted", "Soon.", labels=["undraft"])
    server = serve_briskly(hub)
    paused = wait_for(hub, "paused", 3)
    assert agent.roles == ["implement"] and "the day's cap of $1.00" in paused[0].reason

    hub.configure(budget={"day_usd": 100})
    assert hub.undraft("resume", paused[0].id).returncode == 0
    wait_for(hub, "ready", 3)
    stop(hub, server)
