"""Reads records, and writes back what changed in them: a session for the hot path, at a third of the cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, bindparam
from sqlmodel import SQLModel

from orchestrator.store.tables.columns import as_stored
from orchestrator.store.tables.core import TABLES

Record = TypeVar("Record", bound=SQLModel)

_INSERTS = {kind: table.insert().inline() for kind, table in TABLES.items()}
_UPDATES = {kind: table.update().where(table.c.id == bindparam("_id")) for kind, table in TABLES.items()}


def fetch(
    connection: Connection, kind: type[Record], query: Executable, parameters: Mapping[str, Any] | None = None
) -> list[Record]:
    """The records of a query that selects their whole table."""
    result = connection.execute(query, parameters)
    names = list(result.keys())
    return [as_stored(kind, dict(zip(names, row, strict=True))) for row in result]


class Changes:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stored: dict[int, tuple[SQLModel, dict[str, Any]]] = {}

    def load(self, kind: type[Record], query: Executable, parameters: Mapping[str, Any]) -> list[Record]:
        records = fetch(self._connection, kind, query, parameters)
        self.remember(records)
        return records

    def remember(self, records: Iterable[SQLModel]) -> None:
        """The database holds these as they are now."""
        self._stored.update((id(record), (record, vars(record).copy())) for record in records)

    def save(self, records: Sequence[SQLModel]) -> None:
        """Inserts the records that are new and updates the changed columns of the others, in batches."""
        inserts: dict[type[SQLModel], list[dict[str, Any]]] = {kind: [] for kind in TABLES}
        updates: dict[tuple[type[SQLModel], tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
        for record in records:
            values = vars(record)
            if id(record) not in self._stored:
                inserts[type(record)].append({k: v for k, v in values.items() if k != "id" or v})
                continue
            before = self._stored[id(record)][1]
            if changed := {k: v for k, v in values.items() if v is not before[k] and v != before[k]}:
                updates[type(record), tuple(changed)].append({"_id": values["id"], **changed})
        for (kind, _), rows in updates.items():
            self._connection.execute(_UPDATES[kind], rows)
        for kind, rows in inserts.items():
            if rows:
                self._connection.execute(_INSERTS[kind], rows)
        self.remember(records)
