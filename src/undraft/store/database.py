"""Opening the database, and bringing an older one up to date."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from undraft.rules.errors import InputError
from undraft.store.home import Home
from undraft.store.tables import FORMAT

_MIGRATION_LOCK = 0x756E6472


def open_database(home: Home) -> sa.Engine:
    try:
        home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        engine = _create_engine(_parse(home.database_url))
        with engine.connect() as connection:
            found = _format(connection)
        if found and int(found) > int(FORMAT):
            raise InputError(
                f"The store has format {found}, from a newer Undraft; this one reads up to format {FORMAT}. "
                "Upgrade Undraft. Nothing was changed."
            )
        if found != FORMAT:
            _migrate(engine, home)
    except (OSError, sa.exc.SQLAlchemyError) as error:
        cause = str(getattr(error, "orig", error)).strip()
        raise InputError(f"Cannot open the store: {cause}. Check UNDRAFT_HOME and UNDRAFT_DATABASE_URL.") from error
    return engine


def _parse(text: str) -> sa.URL:
    """A password that is cut short at an @ would have its rest looked up as a host, and quoted in the error."""
    with suppress(ValueError, sa.exc.ArgumentError):
        if "@" not in ((url := sa.make_url(text)).host or "") and (not url.host or "@" not in (url.database or "")):
            return url
    raise InputError(
        "UNDRAFT_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
        "In a password, write @ as %40."
    )


def _create_engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() == "sqlite":
        engine = sa.create_engine(url, connect_args={"timeout": 60})
        sa.event.listen(engine, "connect", _make_commits_durable)
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("UNDRAFT_DATABASE_URL must start with postgresql://")
    return connect_to_postgres(url)


def connect_to_postgres(url: sa.URL) -> sa.Engine:
    # A server that vanishes must not hang us, and a client that freezes must not keep a run's lock.
    options = {"connect_timeout": "10", "tcp_user_timeout": "30000"} | dict(url.query)
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg", query=options), pool_pre_ping=True)
    sa.event.listen(engine, "connect", _limit_idle_transactions)
    return engine


def _limit_idle_transactions(connection: Any, _: object) -> None:
    connection.execute("SET idle_in_transaction_session_timeout = '20s'")
    connection.commit()


def _make_commits_durable(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")


def _format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _migrate(engine: sa.Engine, home: Home) -> None:
    import fcntl

    from alembic import command
    from alembic.config import Config

    # SQLite does not wait for its lock when it switches to WAL, so processes of one machine take turns here.
    with (home.data / "migration.lock").open("w") as lock, engine.connect() as connection:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if engine.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        command.upgrade(config, FORMAT)
        connection.commit()
