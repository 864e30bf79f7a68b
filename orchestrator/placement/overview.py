"""The capacity memory, for people to read."""

from datetime import datetime

from sqlalchemy import Connection, func, select, tuple_

from orchestrator.db.paging import page
from orchestrator.db.tables.columns import as_stored
from orchestrator.db.tables.placement import CapacityRecord, capacity, waits
from orchestrator.placement.capacity import UNKNOWN, is_out
from orchestrator.placement.waitlist import WAITS_FOR_SUPPLY
from orchestrator.settings import Settings
from tpuyard.models.capacity import Capacity, CapacityQuery
from tpuyard.models.tpus import Page

_ORDER = ("project", "accelerator_type", "provisioning_model", "zone", "api")
_WAITING = select(func.count()).where(*WAITS_FOR_SUPPLY, ~waits.c.spare).scalar_subquery()


def overview(
    connection: Connection, wanted: CapacityQuery, now: datetime, settings: Settings
) -> Page[Capacity]:
    """In order of project, type, provisioning model, zone and API."""
    after = [*(wanted.cursor or "").split("/"), *[""] * len(_ORDER)][: len(_ORDER)]
    query = select(capacity, _WAITING).filter_by(**wanted.model_dump(include=set(_ORDER), exclude_none=True))
    query = query.where(capacity.c.status != UNKNOWN)
    query = query.where(tuple_(*capacity.c[_ORDER]) > tuple(after)).order_by(*capacity.c[_ORDER])
    found = []
    for *values, waiting in connection.execute(query.limit(wanted.limit + 1)):
        memory = as_stored(CapacityRecord, dict(zip(capacity.c.keys(), values, strict=True)))
        avoided = is_out(memory, now, settings.timings)
        next_probe_at = max(memory.retry_at, now) if avoided else None
        found.append(Capacity(**vars(memory), avoided=avoided, next_probe_at=next_probe_at, waiting=waiting))
    return page(found, wanted, lambda seen: "/".join(getattr(seen, name) for name in _ORDER))
