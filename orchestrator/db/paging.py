"""Lists that are read a page at a time, by cursor."""

from collections.abc import Callable, Iterable, Sequence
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


def ascending(query: Query, key: Any, wanted: PageQuery) -> Query:
    """Like `newest_first`, for a list that is in order of name."""
    return query.where(key > (wanted.cursor or "")).order_by(key).limit(wanted.limit + 1)


def of_all(items: Iterable[Item], wanted: PageQuery, key: Callable[[Item], str]) -> Page[Item]:
    """A page of a whole list that is in memory, in order of key."""
    return page(sorted((item for item in items if key(item) > (wanted.cursor or "")), key=key), wanted, key)


def page(items: Sequence[Item], wanted: PageQuery | EventQuery, key: Callable[[Item], object]) -> Page[Item]:
    more = len(items) > wanted.limit
    return Page(items=list(items[: wanted.limit]), next=str(key(items[wanted.limit - 1])) if more else None)
