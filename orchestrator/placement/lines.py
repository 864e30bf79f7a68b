"""TPUs that wait for the create pace or for capacity sleep in a line. The tick calls them, oldest first."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, exists, or_, select

from orchestrator.placement import capacity as memories
from orchestrator.placement import pace as pacing
from orchestrator.settings import Settings
from orchestrator.store.tables.core import tpus
from orchestrator.store.tables.records import TpuRecord
from orchestrator.store.tables.shared import capacity, paces

MOST_AT_ONCE = 500

_IN_LINE = (tpus.c.line == bindparam("waiting_in")) & or_(
    tpus.c.line_zones.is_(None), tpus.c.line_zones.contains(bindparam("for_zone"))
)
_OLDER = select(tpus.c.id).where(_IN_LINE, tpus.c.id < bindparam("than")).limit(1)
_OLDEST = select(tpus.c.id).where(_IN_LINE).order_by(tpus.c.id).limit(bindparam("count"))
_CALL = (
    tpus.update()
    .where(tpus.c.id.in_(_OLDEST.with_for_update(skip_locked=True)))
    .values(line=None, line_zones=None, due_at=bindparam("now"))
)
_PACES_WITH_A_LINE = select(paces).where(exists().where(tpus.c.line == paces.c.project))
_ZONES_WITH_A_LINE = select(capacity).where(
    exists().where(tpus.c.line == capacity.c.line, tpus.c.line_zones.contains(" " + capacity.c.zone + " "))
)


def join(tpu: TpuRecord, line: str, zones: list[str], next_try_at: datetime) -> None:
    tpu.line, tpu.next_try_at = line, next_try_at
    tpu.line_zones = f" {' '.join(zones)} " if zones else None


def has_older(connection: Connection, tpu: TpuRecord, line: str, zone: str = "") -> bool:
    return bool(connection.scalar(_OLDER, {"waiting_in": line, "for_zone": f" {zone} ", "than": tpu.id}))


def call_next(connection: Connection, now: datetime, settings: Settings) -> None:
    """Makes due those whose turn has come."""

    def call(line: str, zone: str, count: int) -> None:
        if count > 0:
            turn = {
                "waiting_in": line,
                "for_zone": f" {zone} ",
                "count": min(count, MOST_AT_ONCE),
                "now": now,
            }
            connection.execute(_CALL, turn)

    for pace in connection.execute(_PACES_WITH_A_LINE).all():
        call(pace.project, "", int(pacing.tokens(pace, now, settings)))
    for memory in connection.execute(_ZONES_WITH_A_LINE).all():
        out = memories.is_out(memory, now, settings)
        call(memory.line, memory.zone, int(memory.retry_at <= now) if out else MOST_AT_ONCE)
