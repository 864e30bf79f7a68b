"""Reads records, and writes back the columns that changed in them, many rows to a statement."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Insert, Update, bindparam

from orchestrator.db.tables.columns import TABLES, Record, as_stored

R = TypeVar("R", bound=Record)


def fetch(
    connection: Connection, kind: type[R], query: Executable, parameters: Mapping[str, Any] | None = None
) -> list[R]:
    """The records of a query that selects their whole table."""
    result = connection.execute(query, parameters)
    names = list(result.keys())
    return [as_stored(kind, dict(zip(names, row, strict=True))) for row in result.all()]


class Changes:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stored: dict[int, tuple[Record, dict[str, Any]]] = {}

    def load(self, kind: type[R], query: Executable, parameters: Mapping[str, Any] | None = None) -> list[R]:
        records = fetch(self._connection, kind, query, parameters)
        self.remember(records)
        return records

    def remember(self, records: Iterable[Record]) -> None:
        """Notes that the database holds these as they are now."""
        for record in records:
            self._stored[id(record)] = record, vars(record).copy()

    def save(self, records: Sequence[Record]) -> None:
        """Inserts the records that are new, and updates the others."""
        inserts: dict[type[Record], list[dict[str, Any]]] = defaultdict(list)
        updates: dict[tuple[type[Record], tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
        for record in records:
            kind, values = type(record), vars(record)
            if not (stored := self._stored.get(id(record))):
                inserts[kind].append(values if values.get("id", True) else _without_id(values))
            elif values != (before := stored[1]):
                changed = {name: value for name, value in values.items() if value != before[name]}
                updates[kind, tuple(changed)].append(
                    changed | {f"_{name}": values[name] for name in _key(kind)}
                )
        for (kind, _), rows in updates.items():
            self._connection.execute(_update(kind), rows)
        for kind in TABLES:
            if kind in inserts:
                self._connection.execute(_insert(kind), inserts[kind])
        self.remember(records)


def _without_id(values: dict[str, Any]) -> dict[str, Any]:
    """For a table that numbers its own rows."""
    return {name: value for name, value in values.items() if name != "id"}


@cache
def _key(kind: type[Record]) -> list[str]:
    return TABLES[kind].primary_key.columns.keys()


@cache
def _insert(kind: type[Record]) -> Insert:
    return TABLES[kind].insert().inline()


@cache
def _update(kind: type[Record]) -> Update:
    table = TABLES[kind]
    return table.update().where(*(table.c[name] == bindparam(f"_{name}") for name in _key(kind)))
