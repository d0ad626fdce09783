"""Leases, cues and slots, at moments that a journey cannot choose."""

import asyncio
from contextlib import aclosing, suppress

import pytest
import sqlalchemy as sa

from tests.rig.github import GitHub
from undraft.engine.chores import end, repeat
from undraft.engine.connections import Connections
from undraft.engine.slots import Slots
from undraft.engine.worker import Worker
from undraft.forges.fence import fence
from undraft.forges.github.client import Client
from undraft.rules import events as e
from undraft.rules.calls import Payer
from undraft.rules.errors import InputError
from undraft.rules.settings import Settings
from undraft.rules.tickets import Place, Ticket
from undraft.store import agenda
from undraft.store.clock import SystemClock
from undraft.store.home import Home
from undraft.store.journal import Journal
from undraft.store.labellings import Labelling
from undraft.store.leases import LEASE_SECONDS, Lease, LeaseLostError
from undraft.store.store import Store
from undraft.store.tables import runs


class SetClock(SystemClock):
    time = 1e9

    def now(self):
        return self.time


def started(run_id="a1", message="Add it up"):
    place, payer = Place(forge="local", repository="/shop"), Payer(description="", billed=None, logged_in=True)
    ticket = Ticket.from_message(message)
    return e.RunStarted(
        id=run_id, place=place, ticket=ticket, base="main", branch="b", settings=Settings(), payer=payer
    )


@pytest.fixture
def store(tmp_path):
    return Store.open(Home(tmp_path / "config.toml", tmp_path), SetClock())


@pytest.fixture
def journal(store):
    journal = Journal.start(store, started())
    journal.lease = Lease.take(store, "a1")
    return journal


def is_due(store):
    return bool(agenda.due_runs(store, ["/shop"]))


def line(store):
    return [row.id for row in agenda.slot_seekers(store, ["/shop"])]


def test_a_holder_that_slept_through_its_lease_writes_neither_to_the_journal_nor_to_the_forge(store, journal):
    async def comment(github, issue):
        async def token(_):
            return github.token.value

        async with aclosing(Client(github.host, token, env=github.env())) as client:
            with fence(journal.lease.keep):
                await client.write("POST", f"/repos/acme/shop/issues/{issue.number}/comments", {"body": "Hello"})

    with GitHub(checked=False) as github:
        issue = github.create_repo().open_issue("Totals")
        asyncio.run(comment(github, issue))
        store.clock.time += LEASE_SECONDS + 1
        store.write(sa.update(runs).values(holder="elsewhere 1 1 x"))
        with pytest.raises(LeaseLostError):
            asyncio.run(comment(github, issue))
        with pytest.raises(LeaseLostError):
            journal.append(e.WorkLost())
        assert len(issue.comments) == 1


@pytest.mark.parametrize("waits_for", ["a slot", "a pause's end"])
@pytest.mark.parametrize("news", ["none", "cue", "word"])
def test_what_arrives_during_a_turn_keeps_the_run_due(store, journal, news, waits_for):
    agenda.cue(store)
    if news == "cue":
        agenda.cue(store)
    if news == "word":
        Journal(store, "a1").append(e.Stopping(ending="cancelled", reason="enough"))

    seeks_slot = waits_for == "a slot"
    wake_at = None if seeks_slot else store.clock.time + 60
    agenda.hand_back(journal.lease, journal.run, cues=1, wake_at=wake_at, seeks_slot=seeks_slot)

    assert is_due(store) == (news != "none")
    assert bool(line(store)) == (news == "cue" or (seeks_slot and news == "none"))


def test_a_run_is_in_line_from_its_start_through_a_crash_and_again_when_its_pause_ends(store, journal):
    store.clock.time += 1
    Journal.start(store, started("a2", "Take it away"))
    agenda.hand_out(store, store.runs(runs.c.id == "a1")[0])
    journal.append(e.CallStarted(number=1, key="implement/0", role="implement", agent="claude", log=""))
    assert line(store) == ["a1", "a2"]

    pause = e.Pause(cause="claude", reason="a usage limit", until=store.clock.time + 60)
    journal.append(e.Paused(pause=pause))
    agenda.hand_back(journal.lease, journal.run, cues=0, wake_at=pause.until)
    assert line(store) == ["a2"]

    store.clock.time = pause.until
    assert line(store) == ["a1", "a2"]


def test_a_fingerprint_that_two_watchers_report_cues_once(store, journal):
    for mark in ("one", "one", "two"):
        agenda.cue_changed(store, {"a1": mark})

    assert store.runs()[0].cues == 2


def test_a_labelling_starts_no_second_run_after_the_first_is_over(store):
    labelling = Labelling("/shop", 1, 100)
    Journal.start_once(store, started(), labelling.insert).append(
        e.Stopping(ending="cancelled", reason=""), e.Stopped()
    )

    assert Journal.start_once(store, started("a2"), labelling.insert) is None
    assert Journal.start_once(store, started("a2"), Labelling("/shop", 1, 101).insert)


@pytest.mark.parametrize("was_committed", [False, True])
def test_an_append_whose_commit_goes_unanswered_is_journaled_once(store, journal, was_committed):
    def cut_off(connection):
        connection.connection.commit() if was_committed else connection.connection.rollback()
        raise sa.exc.OperationalError("COMMIT", None, OSError("the connection was closed"))

    store.patience.seconds, run = 10, journal.run
    sa.event.listen(store.engine, "commit", lambda connection: faults and faults.pop()(connection))
    faults = [cut_off]

    journal.append(e.WorkLost())

    assert not faults and len(run.events) == len(Journal(store, "a1").run.events) == 2


def test_a_repository_at_its_own_limit_leaves_the_slots_to_others():
    slots = Slots(3, {"busy": 1, "other": 3}, lambda: None)
    granted = []
    while name := slots.next_in_turn(["busy", "other"]):
        slots.take(name)
        granted.append(name)

    assert granted == ["busy", "other", "other"]
    slots.free("other")
    assert (slots.next_in_turn(["busy"]), slots.next_in_turn(["busy", "other"])) == (None, "other")


def test_a_loop_stops_even_if_its_cancellation_is_swallowed():
    async def swallow():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0.05)

    async def stops():
        looping = asyncio.create_task(repeat("swallow", swallow, 0.01))
        await asyncio.sleep(0)
        looping.cancel()
        return (await asyncio.wait([looping], timeout=5))[0] == {looping}

    assert asyncio.run(stops())


def test_an_action_that_swallows_its_cancellation_is_cancelled_again():
    async def work_on():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(5)
        await asyncio.sleep(5)

    async def is_ended():
        working = asyncio.create_task(work_on())
        await asyncio.sleep(0)
        await end(working, again_after=0.01)
        return working.cancelled()

    assert asyncio.run(is_ended())


def test_a_server_frees_a_lease_of_its_own_that_no_turn_knows_of(store, journal):
    async def sweep_once():
        working = asyncio.create_task(Worker(Connections(store), 1, {"/shop": 1}).work())
        await asyncio.sleep(0.01)
        await end(working)

    asyncio.run(sweep_once())

    assert store.runs()[0].holder is None and is_due(store)


@pytest.mark.parametrize(
    "url", ["postgresql://me:top@secret@127.0.0.1:1/db", "postgresql://me:secret/db", "me:secret@127.0.0.1"]
)
def test_a_mistyped_database_address_is_refused_without_its_password(tmp_path, monkeypatch, url):
    monkeypatch.setenv("UNDRAFT_DATABASE_URL", url)

    with pytest.raises(InputError, match="must look like") as refusal:
        Store.open(Home(tmp_path / "config.toml", tmp_path))

    assert "secret" not in str(refusal.value)
