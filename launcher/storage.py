"""Opening the database from the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, make_url
from sqlalchemy.exc import DBAPIError

from launcher.environment import make_data_dir
from orchestrator.db import installation
from orchestrator.db.database import Database
from orchestrator.model.errors import CannotStart
from orchestrator.settings import Settings

T = TypeVar("T")


def exists(settings: Settings) -> bool:
    """Whether there is a database. It does not open one, since that would make a missing SQLite file."""
    address = make_url(settings.database)
    return address.get_backend_name() != "sqlite" or Path(address.database or "").exists()


@contextmanager
def database_faults(settings: Settings) -> Iterator[None]:
    if not settings.database_url:
        make_data_dir(settings.data_dir)
    try:
        yield
    except (DBAPIError, OSError) as error:
        reason = " ".join(str(getattr(error, "orig", error)).partition("\n")[0].split())
        where = "TPUYARD_DATABASE_URL and that database" if settings.database_url else settings.data_dir
        raise CannotStart(f"The database cannot be used ({reason}): check {where}.") from None


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    with database_faults(settings):
        database = Database(settings.database)
        try:
            yield database
        finally:
            database.engine.dispose()


def read_if_usable(settings: Settings, read: Callable[[Connection], T]) -> T | None:
    """None if the database is missing, broken or out of date. The doctor's own check of it says which."""
    if not exists(settings):
        return None
    try:
        with opened(settings) as database, database.read() as connection:
            installation.require_current(connection)
            return read(connection)
    except CannotStart:
        return None
