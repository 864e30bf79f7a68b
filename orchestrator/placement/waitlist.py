"""TPUs that wait for the rate limit or for capacity sleep on a waitlist, until the tick wakes them."""

from collections.abc import Collection
from dataclasses import fields
from datetime import datetime

from sqlalchemy import Connection, bindparam, exists, select

from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.placement import CapacityRecord, RateLimitRecord, capacity, rate_limits, waits
from orchestrator.model.candidate import Pool
from orchestrator.model.failure import Cause
from orchestrator.model.waits import Wait, WaitKind
from orchestrator.placement import rate_limit
from orchestrator.placement.capacity import is_out
from orchestrator.settings import Settings

MOST_AT_ONCE = 500

WAITS_FOR_POOL = [
    waits.c.kind == WaitKind.CAPACITY,
    *(waits.c[name] == capacity.c[name] for name in Pool._fields),
]

_ON_LIST = select(waits.c.tpu_id).where(
    *(waits.c[each.name] == bindparam(f"on_{each.name}") for each in fields(Wait))
)
_OLDEST = _ON_LIST.order_by(waits.c.tpu_id).limit(bindparam("count"))
_OLDEST_OTHER = _OLDEST.where(waits.c.tpu_id.not_in(bindparam("ids")))
_LOCK = select(tpus.c.id).where(tpus.c.id.in_(_OLDEST)).with_for_update(skip_locked=True, key_share=True)
_WAKE = tpus.update().where(tpus.c.id.in_(bindparam("ids"))).values(waits=())
_LEAVE = waits.delete().where(waits.c.tpu_id.in_(bindparam("ids")))
_AWAITED_RATES = select(rate_limits).where(
    exists().where(
        waits.c.kind.in_([WaitKind.RATE, WaitKind.SPARE_RATE]), waits.c.project == rate_limits.c.project
    )
)
_AWAITED_POOLS = select(capacity).where(exists().where(*WAITS_FOR_POOL))


def for_pool(pool: Pool) -> Wait:
    return Wait(WaitKind.CAPACITY, *pool)


def oldest(connection: Connection, wait: Wait, excluding: Collection[str]) -> str | None:
    """The id of the TPU that is first on the waitlist."""
    first: str | None = connection.scalar(_OLDEST_OTHER, _naming(wait) | {"ids": list(excluding), "count": 1})
    return first


def pause(connection: Connection, wait: Wait, outage: Cause, now: datetime) -> None:
    """Pauses the `max_wait` of those who wait for a probe that Google does not answer."""
    waiting = select(tpus.c.id).where(tpus.c.id.in_(_ON_LIST), tpus.c.outage.is_(None))
    paused = tpus.update().where(tpus.c.id.in_(waiting.with_for_update(skip_locked=True)))
    connection.execute(paused.values(outage=outage, outage_since=now), _naming(wait))


def _naming(wait: Wait) -> dict[str, object]:
    return {f"on_{name}": value for name, value in vars(wait).items()}


def wake_next(connection: Connection, now: datetime, settings: Settings) -> None:
    """Makes due those whose turn has come."""

    def wake(wait: Wait, count: int) -> int:
        turn = _naming(wait) | {"count": min(count, MOST_AT_ONCE)}
        ids = connection.scalars(_LOCK, turn).all() if count > 0 else []
        if ids:
            connection.execute(_WAKE, {"ids": ids, "due_at": now})
            connection.execute(_LEAVE, {"ids": ids})
        return len(ids)

    for limit in fetch(connection, RateLimitRecord, _AWAITED_RATES):
        tokens = int(rate_limit.tokens(limit, now, settings))
        tokens -= wake(Wait(WaitKind.RATE, limit.project), tokens)
        wake(Wait(WaitKind.SPARE_RATE, limit.project), tokens)
    for memory in fetch(connection, CapacityRecord, _AWAITED_POOLS):
        out = is_out(memory, now, settings.timings)
        wake(for_pool(memory.pool), int(memory.retry_at <= now) if out else MOST_AT_ONCE)
