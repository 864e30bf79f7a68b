"""Backups. One is a SQLite file whichever database it came from, and restores into either kind."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, MetaData, Table, Text, exists, func, inspect, select
from sqlalchemy.exc import DatabaseError
from sqlmodel import SQLModel

from orchestrator.db.database import Database
from orchestrator.db.installation import migrate, require_current
from orchestrator.db.tables.backstops import backstops
from orchestrator.db.tables.columns import Json
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.installation import installation
from orchestrator.db.tables.placement import waits
from orchestrator.db.tables.uploads import upload_pieces
from orchestrator.model.errors import CannotStart
from orchestrator.runs import restored

BATCH = 500
UPLOAD_BATCH = 8  # each of these rows holds a megabyte

_HAS_HARDWARE = exists().where(attempts.c.tpu_id == tpus.c.id, attempts.c.closed_at.is_(None))


def back_up(database: Database, file: Path) -> None:
    """Copies one moment of a database that may be in use. The file appears whole or not at all."""
    if file.exists():
        raise CannotStart(f"{file} already exists: choose another name.")
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "backup.db")
        with _migrated(draft) as copy, database.snapshot() as source, copy.write() as target:
            require_current(source)
            if not _is_in_use(source):
                raise CannotStart("This database has never been used, so there is nothing to back up.")
            _copy_rows(source, target)
        draft.chmod(0o600)
        draft.replace(file)


def restore(database: Database, file: Path, now: datetime) -> int:
    """Fills an unused database, and returns how many TPUs it holds still until `resume`."""
    with TemporaryDirectory() as folder:
        draft = Path(shutil.copyfile(file, Path(folder, "backup.db")))  # an older one has to be migrated
        if not _is_backup(draft):
            raise CannotStart(f"{file} is not a backup of tpuyard, or it is damaged.")
        migrate(database)
        with _migrated(draft) as copy, copy.snapshot() as source, database.write() as target:
            if _is_in_use(target):
                raise CannotStart(
                    "This database is not empty, and a restore overwrites nothing: "
                    "choose a new data folder or a new database."
                )
            _copy_rows(source, target)
            target.execute(installation.update().values(restored_at=now))
            target.execute(waits.delete())
            # The backup knows of no later extension, so a held TPU has no backstop.
            target.execute(backstops.update().values(wanted_at=None, due_at=now, lease_until=None))
            target.execute(attempts.update().where(attempts.c.closed_at.is_(None)).values(backstop_at=None))
            restored.forget_reports(target)
            unended = tpus.update().where(tpus.c.ended_at.is_(None) | _HAS_HARDWARE)
            return target.execute(unended.values(held=True, due_at=now, waits=())).rowcount


@contextmanager
def _migrated(file: Path) -> Iterator[Database]:
    """Closing it moves everything out of SQLite's log, into the one file."""
    database = Database(f"sqlite:///{file}")
    try:
        migrate(database)
        yield database
    finally:
        database.engine.dispose()


def _is_backup(file: Path) -> bool:
    database = Database(f"sqlite:///{file}")
    try:
        with database.read() as connection:
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
            return sound and inspect(connection).has_table(installation.name) and _is_in_use(connection)
    except DatabaseError:
        return False
    finally:
        database.engine.dispose()


def _is_in_use(connection: Connection) -> bool:
    return connection.scalar(select(installation.c.id)) is not None


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in _plain_tables():
        batch = UPLOAD_BATCH if table.name == upload_pieces.name else BATCH
        for rows in source.execute(select(table).execution_options(yield_per=batch)).partitions():
            target.execute(table.insert(), [row._asdict() for row in rows])
        if (serial := table.autoincrement_column) is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _plain_tables() -> list[Table]:
    """Parents first, and with JSON as the text that is stored."""
    metadata = MetaData()
    for table in SQLModel.metadata.sorted_tables:
        for column in table.to_metadata(metadata).columns:
            if isinstance(column.type, Json):
                column.type = Text()
    return metadata.sorted_tables
