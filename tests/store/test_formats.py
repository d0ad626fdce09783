"""What users stored opens, whole, in every later release."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.rig.worlds import new_world
from tests.store.make_sample import AGENT, FORMATS, PLACEHOLDER, tell_story
from undraft.rules.errors import InputError
from undraft.rules.events import Unpaused
from undraft.store.journal import Journal
from undraft.store.tables import FORMAT, events, metadata


def load(world, number):
    history = (FORMATS / f"{number}.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--force", "--quiet"], input=history, cwd=world.checkout, check=True)
    world.git("reset", "--hard")
    dump = (FORMATS / f"{number}.sql").read_text().replace(PLACEHOLDER, str(world.folder))
    with closing(sqlite3.connect(world.home / "undraft.db")) as database:
        database.executescript(dump)
        command = [f'"{AGENT}"', json.dumps(world.agent.command)]
        database.execute("UPDATE events SET data = replace(data, ?, ?)", command)
        database.commit()


@pytest.fixture
def world():
    with new_world("local") as world:
        yield world


@pytest.mark.parametrize("number", range(1, int(FORMAT) + 1))
def test_the_runs_in_a_store_of_each_format_are_finished(world, number):
    load(world, number)
    world.agent.story = [tell_story]
    words = {"plan": ["approve"], "question": ["reply", "Euros"]}

    stored = world.store.runs()

    assert {row.state for row in stored} == {"ready", "needs_you", "failed", "waiting"}
    for row in stored:
        command, *text = words.get(row.gate, ["resume"])
        assert world.undraft(command, row.id, *text).returncode == 0
    assert len(world.agent.prompts()) == 3


def test_the_migrations_give_todays_tables(world):
    with world.store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_or_an_event_from_a_newer_release_is_refused(world):
    load(world, FORMAT)
    store = world.store
    store.write(sa.update(events).values(version=99))
    with pytest.raises(InputError, match="newer Undraft"):
        Journal(store, store.runs()[0].id)

    store.write(sa.text("UPDATE alembic_version SET version_num = '999'"))
    done = world.undraft("status")
    assert done.returncode == 2 and "newer Undraft" in done.stderr


def test_a_full_disk_loses_no_committed_event(world):
    load(world, FORMAT)
    store = world.store
    journal = Journal(store, store.runs()[0].id)
    store.engine.dispose()
    # SQLite answers a page limit as it does a full disk.
    sa.event.listen(store.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1"))

    with pytest.raises(sa.exc.OperationalError, match="disk is full"):
        for _ in range(10_000):
            committed = list(journal.run.events)
            journal.append(Unpaused(), Unpaused())

    assert journal.run.events == Journal(world.store, journal.run.id).run.events == committed
