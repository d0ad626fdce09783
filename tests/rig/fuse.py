"""`python fuse.py N ARGS...` is `undraft ARGS...`, killed at its Nth dangerous moment.

The moments are just before and just after each commit to the journal or to a local pull request, and just before each
push. Writes to the test GitHub are seen from its side instead; see crashes.py.
"""

import itertools
import os
import signal
import sys

import sqlalchemy as sa

from undraft.cli.app import main

LAST, MOMENTS = int(sys.argv.pop(1)), itertools.count(1)


def burn(moment):
    if next(MOMENTS) == LAST:
        print(f"killed {moment}", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)


@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def note_write(connection, cursor, statement, *_):
    if statement.startswith(("INSERT INTO events", "INSERT INTO local_pulls", "UPDATE local_pulls")):
        connection.info["wrote"] = statement.split(" (")[0].split(" SET")[0]


@sa.event.listens_for(sa.Engine, "commit")
def before_commit(connection):
    if "wrote" in connection.info:
        burn(f"before {connection.info['wrote']}")


@sa.event.listens_for(sa.Pool, "checkin")
def after_commit(_, record):
    if "wrote" in record.info:
        burn(f"after {record.info.pop('wrote')}")


sys.addaudithook(
    lambda event, args: burn("before a push") if event == "subprocess.Popen" and "push" in args[1] else None
)
main()
