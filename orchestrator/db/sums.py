"""Adding to tables of running sums."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite

Key = TypeVar("Key", bound=tuple[Any, ...])


def add_to(connection: Connection, table: Table, sums: Mapping[Key, Mapping[str, float]]) -> None:
    """Adds amounts, by column, to the row of each primary key. A row that is missing starts at zero."""
    if sums:
        statement, key, zeros = _adding(connection.dialect.name, table)
        # In the order of their keys, so that two transactions cannot deadlock.
        rows = [{**dict(zip(key, each, strict=True)), **zeros, **sums[each]} for each in sorted(sums)]
        connection.execute(statement, rows)


@cache
def _adding(dialect: str, table: Table) -> tuple[Insert, list[str], dict[str, int]]:
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(table)
    added = {each.name: each + insert.excluded[each.name] for each in table.c if not each.primary_key}
    statement = insert.on_conflict_do_update(index_elements=table.primary_key, set_=added)
    return statement, table.primary_key.columns.keys(), dict.fromkeys(added, 0)
