"""Several servers on real Postgres. Each has its own home and host name, and so knows the others only by leases."""

import copy
import signal
import subprocess
import threading
import time
from contextlib import closing

import psutil
import pytest
import sqlalchemy as sa

from tests.rig.github import GitHub
from tests.rig.github.checks import PASS, ci_of
from tests.rig.postgres import Postgres
from tests.rig.puppet import HANGS, writes
from tests.rig.serving import await_link, serve_briskly, states, stop, wait_for
from tests.rig.world import FILES, GitHubWorld, until
from undraft.store.tables import runs, workers

FIX = writes({"app.py": "fixed\n"})
OWN_HOST_NAME = ("unshare", "--user", "--map-root-user", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"')


@pytest.fixture
def postgres(monkeypatch):
    if subprocess.run([*OWN_HOST_NAME, "probe", "true"], check=False).returncode:
        pytest.skip("this machine allows no namespaces")
    with Postgres() as database:
        monkeypatch.setenv("UNDRAFT_DATABASE_URL", database.url)
        yield database


def start_machine(hub, postgres, name, **how):
    machine = copy.copy(hub)
    machine.home, machine.wrapper = hub.folder / name, (*OWN_HOST_NAME, name)
    machine.home.mkdir()
    machine.env = hub.env | {"UNDRAFT_HOME": str(machine.home), "UNDRAFT_DATABASE_URL": postgres.url}
    machine.configure()
    return serve_briskly(machine, cwd=hub.folder, wait=False, **how)


def test_three_workers_finish_sixty_tickets_while_one_is_killed_and_the_database_restarts(tmp_path, agent, postgres):
    with GitHub(checked=False) as github, closing(GitHubWorld(tmp_path, agent, github)) as hub:
        app, repos = github.create_app(), [github.create_repo(f"owner{number}/shop", FILES) for number in range(3)]
        for repo in repos:
            app.install(repo)
            ci_of(repo).workflow(test=PASS)
            for number in range(20):
                repo.open_issue(f"Ticket {number}", "Make the total add up.", labels=["undraft"])
        hub.env |= app.env(tmp_path)
        hub.configure(serve={"repos": [repo.slug for repo in repos]}, review={"panel": [{"lens": "edge-case"}]})
        is_killed = threading.Event()

        def work(call):
            if call.folder.is_relative_to(tmp_path / "one") and len(agent.calls) > 10:
                servers[0].kill()
                is_killed.set()
            return FIX(call)

        agent.implement = [work]
        servers = [await_link(start_machine(hub, postgres, "one", poll=2))]
        servers += [start_machine(hub, postgres, name, poll=2) for name in ("two", "three")]
        assert is_killed.wait(120)
        servers[0].wait()
        for table in (runs, workers):  # Its leases run out in three seconds rather than thirty.
            its = sa.update(table).where(table.c.holder.startswith("one/"))
            hub.store.write(its.values(held_until=time.time() + 3))
        known = len(agent.calls)
        until(lambda: len(agent.calls) > known + 10)
        postgres.crash()
        time.sleep(1)
        postgres.start()
        for count in range(10, 61, 10):
            wait_for(hub, "ready", count)

        pulls = [pull for repo in repos for pull in repo.pulls]
        assert states(hub) == {"ready": 60} and len({(pull.repo, pull.branch) for pull in pulls}) == len(pulls) == 60
        assert all((pull.is_draft, len(pull.reviews), len(pull.comments)) == (False, 1, 1) for pull in pulls)
        # Only the work of the killed worker's few runs in hand is done again.
        assert 120 < len(agent.calls) <= 126
        assert {call.folder.relative_to(tmp_path).parts[0] for call in agent.calls} == {"one", "two", "three"}
        for server in servers[1:]:
            stop(hub, server)


def test_a_database_restart_costs_no_agent_call_and_an_outage_does_not_hold_up_a_stop(hub, agent, postgres):
    def finish_during_an_outage(call):
        postgres.crash()
        threading.Timer(1, lambda: (postgres.start(), is_back.set())).start()
        return FIX(call)

    is_back, agent.implement = threading.Event(), [finish_during_an_outage]
    hub.configure(serve={"repos": ["acme/shop"]})
    hub.issue.label("undraft")
    server = start_machine(hub, postgres, "one")

    assert is_back.wait(120)
    wait_for(hub, "ready")
    assert agent.roles == ["implement", "review", "review"]

    agent.implement = [HANGS]
    hub.repo.open_issue("Second", "Another.", labels=["undraft"])
    until(lambda: len(agent.calls) == 4)
    children = psutil.Process(server.pid).children(recursive=True)
    postgres.crash()
    stop(hub, server)
    assert children and not psutil.wait_procs(children, timeout=2)[1]


def test_a_worker_that_comes_back_late_writes_nothing_and_keeps_its_old_work_aside(hub, agent, postgres):
    is_frozen = threading.Event()

    def freeze_after_the_push(request):
        if request.is_git and not is_frozen.is_set():
            late.send_signal(signal.SIGSTOP)
            is_frozen.set()

    hub.github.after_write.append(freeze_after_the_push)
    agent.implement = [FIX, writes({"app.py": "fixed again\n"}), writes({"more.py": "more\n"})]
    hub.configure(serve={"repos": ["acme/shop"]})
    hub.issue.label("undraft")
    late = start_machine(hub, postgres, "late")
    assert is_frozen.wait(120)
    frozen_at = time.time()
    for table in (runs, workers):  # Rather than wait for the leases to run out.
        hub.store.write(sa.update(table).values(held_until=0))
    other = start_machine(hub, postgres, "other")
    wait_for(hub, "ready")
    time.sleep(max(0, frozen_at + 5 - time.time()))
    [before], known = hub.store.runs(), len(hub.github.requests)

    late.send_signal(signal.SIGCONT)
    until(lambda: "went to another server" in late.said())

    assert not [request for request in hub.github.requests[known:] if request.is_write]
    assert hub.store.runs()[0].length == before.length and hub.read("app.py") == "fixed again"

    stop(hub, other)
    hub.store.write(sa.delete(workers).where(workers.c.holder.startswith("other")))
    agent.triage = [{"comments": [{"comment": 1, "action": "instruct", "text": "Add more."}]}]
    hub.pull.comment("Add more.")
    until(lambda: "more.py" in hub.files())
    assert hub.read("app.py") == "fixed again"
    assert [path.read_text() for path in hub.folder.glob("late/workspaces/*-left-*/*/app.py")] == ["fixed\n"]
    stop(hub, late)
