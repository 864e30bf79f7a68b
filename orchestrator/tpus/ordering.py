"""Counting the TPUs that match a query, and listing them in another order than newest first."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.records import TpuRecord
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid
from orchestrator.tpus import queries
from tpuyard.models.queries import TpuQuery
from tpuyard.models.tpus import Page, Tpu

MOST_COUNTED = 10_000

ORDERS: dict[str, list[Any]] = {
    "oldest": [],
    "name": [tpus.c.name],
    "owner": [tpus.c.owner],
    "expiry": [tpus.c.ended_at.is_not(None), tpus.c.expires_at.nulls_last()],
}


def count(connection: Connection, wanted: TpuQuery) -> int:
    """It stops one past `MOST_COUNTED`."""
    ids = queries.matching(connection, wanted).with_only_columns(tpus.c.id).limit(MOST_COUNTED + 1)
    return connection.execute(select(func.count()).select_from(ids.subquery())).scalar_one()


def page(connection: Connection, viewer: Actor, wanted: TpuQuery, order: str, now: datetime) -> Page[Tpu]:
    """Its cursor is the number of TPUs on the pages before."""
    cursor = wanted.cursor or "0"
    if order not in ORDERS:
        raise Invalid({"sort": f"must be one of {', '.join(ORDERS)}"})
    if not (cursor.isdecimal() and len(cursor) < 10):
        raise Invalid({"cursor": "belongs to another order"})
    query = queries.matching(connection, wanted).with_only_columns(tpus.c.id)
    query = query.order_by(*ORDERS[order], tpus.c.id).offset(int(cursor)).limit(wanted.limit + 1)
    ids = list(connection.scalars(query))
    records = fetch(connection, TpuRecord, select(tpus).where(tpus.c.id.in_(ids[: wanted.limit])))
    records.sort(key=lambda record: ids.index(record.id))
    following = str(int(cursor) + wanted.limit) if len(ids) > wanted.limit else None
    return Page(items=queries.present_tpus(connection, viewer, records, now), next=following)
