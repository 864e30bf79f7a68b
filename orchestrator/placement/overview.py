"""The capacity memory, for people to read."""

from datetime import datetime

from sqlalchemy import Connection, func, select, tuple_

from orchestrator import queries
from orchestrator.placement.capacity import is_out
from orchestrator.settings import Settings
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import tpus
from orchestrator.store.tables.shared import capacity
from tpuyard.models.capacity import Capacity, CapacityQuery
from tpuyard.models.tpus import Page

_WAITING = (
    select(func.count())
    .where(tpus.c.line == capacity.c.line, tpus.c.line_zones.contains(" " + capacity.c.zone + " "))
    .scalar_subquery()
)


def overview(
    connection: Connection, wanted: CapacityQuery, now: datetime, settings: Settings
) -> Page[Capacity]:
    """In order of project, type, provisioning model and zone."""
    parts = (wanted.project, wanted.accelerator_type, wanted.provisioning_model)
    pattern = "/".join(part.replace("_", r"\_") if part else "%" for part in parts)
    line, _, zone = (wanted.cursor or "").rpartition("/")
    query = select(capacity, _WAITING.label("waiting")).where(
        capacity.c.line.like(pattern, escape="\\"), tuple_(capacity.c.line, capacity.c.zone) > (line, zone)
    )
    if wanted.zone:
        query = query.where(capacity.c.zone == wanted.zone)
    rows = connection.execute(query.order_by(capacity.c.line, capacity.c.zone).limit(wanted.limit + 1))
    return queries.page(
        [_present(memory, now, settings) for memory in rows],
        wanted,
        lambda seen: f"{seen.project}/{seen.accelerator_type}/{seen.provisioning_model}/{seen.zone}",
    )


def _present(memory: AnyRow, now: datetime, settings: Settings) -> Capacity:
    project, accelerator_type, provisioning_model = memory.line.split("/")
    avoided = is_out(memory, now, settings)
    return Capacity(
        project=project,
        zone=memory.zone,
        accelerator_type=accelerator_type,
        provisioning_model=provisioning_model,
        status=memory.status,
        message=memory.message,
        seen_at=memory.seen_at,
        avoided=avoided,
        next_probe_at=max(memory.retry_at, now) if avoided else None,
        waiting=memory.waiting,
    )
