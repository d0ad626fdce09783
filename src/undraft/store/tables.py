"""The store's tables as they are today. `migrations/` gets every older store here."""

import sqlalchemy as sa

FORMAT = "1"
metadata = sa.MetaData()

# One row for each run. It follows from the journal, and is all that lists read.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("ticket", sa.Text, nullable=False),
    # Null once the run is over, so that a ticket has one open run at most.
    sa.Column("claim", sa.Text, unique=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("gate", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("base", sa.Text),
    sa.Column("issue", sa.Integer),
    sa.Column("pull", sa.Integer),
    sa.Column("head", sa.Text),
    sa.Column("url", sa.Text),
    sa.Column("cost_usd", sa.Double),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("holder", sa.Text),
    sa.Column("held_until", sa.Double),
    # When a server should next take the run up. Null while it is at rest.
    sa.Column("due_at", sa.Double),
    # How many times it was told to look at the forge and has not yet.
    sa.Column("cues", sa.Integer, nullable=False, server_default="0"),
    # The watcher's latest fingerprint of it on the forge.
    sa.Column("mark", sa.Text),
    # Until then a job for it is on its way, or it is left alone after a fault.
    sa.Column("queued_until", sa.Double),
    # Its place in the line for an agent's slot.
    sa.Column("seeks_slot_since", sa.Double),
    # Where its latest workspace was made.
    sa.Column("machine", sa.Text),
    sa.Index("runs_by_due", "due_at"),
    sa.Index("runs_by_cues", "cues"),
    sa.Index("runs_by_slot", "seeks_slot_since"),
    sa.Index("runs_by_update", "updated_at"),
    sa.Index("runs_by_state", "state", "updated_at"),
    sa.Index("runs_by_repository", "repository", "pull"),
    sa.Index("runs_by_start", "started_at"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
)

# Written while a call runs, so that the day's cap sees other processes and a crash forgets no cost.
spend = sa.Table(
    "spend",
    metadata,
    sa.Column("call", sa.Text, primary_key=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("usd", sa.Double),
    sa.Index("spend_by_time", "at"),
)

pauses = sa.Table(
    "pauses",
    metadata,
    sa.Column("cause", sa.Text, primary_key=True),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
    sa.Column("strikes", sa.Integer, nullable=False),
)

# One row for each running `undraft serve`.
workers = sa.Table(
    "workers",
    metadata,
    sa.Column("holder", sa.Text, primary_key=True),
    sa.Column("held_until", sa.Double, nullable=False),
    sa.Column("repositories", sa.JSON, nullable=False),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
)

# The labellings that were answered. `at` is on the forge's clock.
labellings = sa.Table(
    "labellings",
    metadata,
    sa.Column("repository", sa.Text, primary_key=True),
    sa.Column("issue", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("at", sa.Double, primary_key=True),
)

local_pulls = sa.Table(
    "local_pulls",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("repository", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.Index("local_pulls_by_branch", "repository", "branch"),
)
