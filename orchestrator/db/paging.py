"""Lists that are read a page at a time, by cursor."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Select

from tpuyard.models.queries import EventQuery, PageQuery
from tpuyard.models.tpus import Page

Item = TypeVar("Item")
Query = Select[*tuple[Any, ...]]


def newest_first(query: Query, key: Any, wanted: PageQuery | EventQuery) -> Query:
    """Orders and limits a query. It reads one row more than a page, to tell whether another follows."""
    if wanted.cursor:
        query = query.where(key < wanted.cursor)
    return query.order_by(key.desc()).limit(wanted.limit + 1)


def page(items: Sequence[Item], wanted: PageQuery | EventQuery, key: Callable[[Item], object]) -> Page[Item]:
    more = len(items) > wanted.limit
    return Page(items=list(items[: wanted.limit]), next=str(key(items[wanted.limit - 1])) if more else None)
