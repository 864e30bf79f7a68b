"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Table, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite

from orchestrator.db.group_commit import GroupCommit

T = TypeVar("T")

# The database is away or full, or has ended a transaction that was paused for too long.
DATABASE_DOWN = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)

_MIGRATION_LOCK = 7_470_757
# A process that is paused inside a transaction must not hold its row locks for long.
_POSTGRES_OPTIONS = "-c idle_in_transaction_session_timeout=10s -c lock_timeout=20s -c jit=off"
# A statement's parameters can hold secrets, and errors are logged.
_ENGINE = {"pool_use_lifo": True, "hide_parameters": True}


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self._turn: AbstractContextManager[None] = nullcontext()
        self._group = GroupCommit(self.write)
        if self.is_sqlite:
            self.engine = create_engine(address, pool_size=8, max_overflow=-1, **_ENGINE)
            event.listen(self.engine, "connect", _tune_sqlite)
            self._turn = _WriterTurn(Path(f"{address.database}-writer"))
        else:
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"),
                pool_size=10,
                max_overflow=0,
                connect_args={"connect_timeout": 5, "tcp_user_timeout": 15_000, "options": _POSTGRES_OPTIONS},
                **_ENGINE,
            )

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Several reads that all see the same moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits at the end of the block. Never call the network inside one."""
        with self._turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # A read that later turns into a write would fail at once if another writer came between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def write_in_group(self, work: Callable[[Connection], T]) -> T:
        """Runs the work in a transaction that other threads may share. See `GroupCommit.run`."""
        if self.is_sqlite:
            return self._group.run(work)
        with self.write() as connection:  # PostgreSQL's writers run side by side, and it groups their syncs
            return work(connection)

    @contextmanager
    def migration(self) -> Iterator[Connection]:
        """A transaction for changing the schema, one at a time."""
        with self._turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # Alembic alters a table by copying and dropping it, and the drop must not cascade.
                connection.detach()
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection


def insert_if_new(connection: Connection, table: Table, values: dict[str, Any]) -> bool:
    """False if a unique index already holds such a row. The transaction goes on either way."""
    return connection.execute(_insert_if_new(connection.dialect.name, table), values).rowcount == 1


@cache
def _insert_if_new(dialect: str, table: Table) -> Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    # With less than FULL, a power cut could forget a TPU that still bills.
    for pragma in ("busy_timeout=10000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


class _WriterTurn(AbstractContextManager[None]):
    """One SQLite writer at a time, over all threads and processes.

    SQLite's own lock makes the others sleep and poll. And before 3.51.3, a write that races
    another connection's checkpoint can damage the file; here, checkpoints are inside the turn.
    """

    def __init__(self, path: Path) -> None:
        self._threads = threading.Lock()
        self._processes = path.open("a")

    def __enter__(self) -> None:
        self._threads.acquire()
        fcntl.flock(self._processes, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._processes, fcntl.LOCK_UN)
        self._threads.release()
