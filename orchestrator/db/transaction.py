"""One database transaction, and what must wait for its commit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from random import Random
from typing import TypeVar

from sqlalchemy import Connection
from sqlmodel import Session

from orchestrator.db.changes import Changes
from orchestrator.db.database import Database
from orchestrator.model.ids import new_id
from orchestrator.settings import Settings


class Transaction:
    def __init__(self, connection: Connection, now: datetime, settings: Settings, random: Random) -> None:
        self.connection, self.now, self.settings, self.random = connection, now, settings, random
        self.changes = Changes(connection)
        self.after_commit: list[Callable[[], object]] = []

    @cached_property
    def session(self) -> Session:
        """For the tables that are not on the hot path. It commits with the rest."""
        return Session(self.connection, expire_on_commit=False)

    def new_id(self, prefix: str) -> str:
        return new_id(prefix, self.now, self.random)

    def flush(self) -> None:
        """Writes what has changed so far. The commit does this too."""
        if "session" in vars(self):
            self.session.flush()


T = TypeVar("T", bound=Transaction)


@contextmanager
def committing(database: Database, begin: Callable[[Connection], T]) -> Iterator[T]:
    with database.write() as connection:
        tx = begin(connection)
        yield tx
        tx.flush()
    for effect in tx.after_commit:
        effect()
