"""The tables that repeat a TPU's labels and waits, where a query can reach them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam

from orchestrator.db.tables.core import labels
from orchestrator.db.tables.placement import waits
from orchestrator.db.tables.records import TpuRecord

Rows = list[dict[str, Any]]


class Index(NamedTuple):
    table: Table
    rows_of: Callable[[TpuRecord], Rows]


_INDEXES = [
    Index(labels, lambda tpu: [{"key": key, "value": value} for key, value in tpu.request.labels.items()]),
    Index(waits, lambda tpu: [vars(wait) for wait in tpu.waits]),
]
_DELETES = {table: table.delete().where(table.c.tpu_id.in_(bindparam("ids"))) for table, _ in _INDEXES}
_INSERTS = {table: table.insert() for table, _ in _INDEXES}


class Indexes:
    """Keeps those tables in step with the TPUs of one transaction."""

    def __init__(self) -> None:
        self._stored: dict[tuple[Table, str], Rows] = {}

    def remember(self, tpus: Iterable[TpuRecord]) -> None:
        """Notes that the tables agree with these TPUs as they are now."""
        self._stored |= {(table, tpu.id): rows_of(tpu) for tpu in tpus for table, rows_of in _INDEXES}

    def save(self, connection: Connection, tpus: list[TpuRecord]) -> None:
        for table, rows_of in _INDEXES:
            outdated, new = [], []
            for tpu in tpus:
                rows, before = rows_of(tpu), self._stored.get((table, tpu.id), [])
                if rows != before:
                    outdated += [tpu.id] if before else []
                    new += [row | {"tpu_id": tpu.id} for row in rows]
                    self._stored[table, tpu.id] = rows
            if outdated:
                connection.execute(_DELETES[table], {"ids": outdated})
            if new:
                connection.execute(_INSERTS[table], new)
