"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("claim", sa.Text, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("repository", "ticket", "title", "state", "reason")),
        sa.Column("branch", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("gate", "head", "url", "holder", "base", "mark", "machine")),
        *(sa.Column(name, sa.Integer) for name in ("issue", "pull")),
        *(sa.Column(name, sa.Double) for name in ("cost_usd", "held_until", "due_at")),
        *(sa.Column(name, sa.Double) for name in ("queued_until", "seeks_slot_since")),
        sa.Column("cues", sa.Integer, nullable=False, server_default="0"),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("started_at", "updated_at")),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Index("runs_by_state", "state", "updated_at"),
        sa.Index("runs_by_repository", "repository", "pull"),
        sa.Index("runs_by_start", "started_at"),
        sa.Index("runs_by_due", "due_at"),
        sa.Index("runs_by_cues", "cues"),
        sa.Index("runs_by_slot", "seeks_slot_since"),
        sa.Index("runs_by_update", "updated_at"),
    )
    op.create_table(
        "events",
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "data")),
        sa.Column("version", sa.Integer, nullable=False),
    )
    op.create_table(
        "spend",
        sa.Column("call", sa.Text, primary_key=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("usd", sa.Double),
        sa.Index("spend_by_time", "at"),
    )
    op.create_table(
        "pauses",
        sa.Column("cause", sa.Text, primary_key=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
        sa.Column("strikes", sa.Integer, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("holder", sa.Text, primary_key=True),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("repositories", sa.JSON, nullable=False),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
    )
    op.create_table(
        "labellings",
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("issue", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.Double, primary_key=True),
    )
    op.create_table(
        "local_pulls",
        sa.Column("number", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("repository", "branch", "document")),
        sa.Index("local_pulls_by_branch", "repository", "branch"),
    )
