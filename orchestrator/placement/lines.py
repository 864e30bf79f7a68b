"""TPUs that wait for the create pace or for capacity sleep in a line. The tick calls them, oldest first."""

from datetime import datetime

from sqlalchemy import Connection, String, bindparam, cast, exists, func, or_, select

from orchestrator.clock import id_floor
from orchestrator.cloud.errors import Cause
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.placement import capacity as memories
from orchestrator.placement import pace as pacing
from orchestrator.settings import Settings
from orchestrator.store.tables.core import tpus
from orchestrator.store.tables.records import Phase, TpuRecord
from orchestrator.store.tables.shared import capacity, paces

MOST_AT_ONCE = 500
SPARE = "/spare"  # after a project: the line of those that have an attempt, and want another to race it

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
_PACES_WITH_A_LINE = select(paces).where(
    exists().where(tpus.c.line.in_([paces.c.project, paces.c.project + SPARE]))
)
_NEWCOMERS = select(func.count()).where(
    tpus.c.id >= bindparam("since"), tpus.c.project == bindparam("of"), tpus.c.reason == "accepted"
)

# However many wait, they wait for few different sets of zones. This hops along an index from set to set.
_sets = select(capacity.c.line, cast("", String).label("zones")).cte("sets", recursive=True)
_next_set = select(func.min(tpus.c.line_zones)).where(
    tpus.c.line == _sets.c.line, tpus.c.line_zones > _sets.c.zones
)
_sets = _sets.union(
    select(_sets.c.line, cast(_next_set.scalar_subquery(), String)).where(_sets.c.zones.is_not(None))
)
_ZONES_WITH_A_LINE = select(capacity).where(
    exists().where(_sets.c.line == capacity.c.line, _sets.c.zones.contains(" " + capacity.c.zone + " "))
)


def join(tpu: TpuRecord, line: str, zones: list[str], next_try_at: datetime) -> None:
    tpu.line, tpu.next_try_at = line, next_try_at
    tpu.line_zones = f" {' '.join(zones)} " if zones else None


def pause(connection: Connection, line: str, zone: str, outage: Cause, now: datetime) -> None:
    """Stops the clock of `max_wait` for those who wait for a zone's probe, which Google does not answer."""
    waiting = select(tpus.c.id).where(_IN_LINE, tpus.c.outage.is_(None)).with_for_update(skip_locked=True)
    paused = tpus.update().where(tpus.c.id.in_(waiting)).values(outage=outage, outage_since=now)
    connection.execute(paused, {"waiting_in": line, "for_zone": f" {zone} "})


def has_older(connection: Connection, tpu: TpuRecord, line: str, zone: str = "") -> bool:
    return bool(connection.scalar(_OLDER, {"waiting_in": line, "for_zone": f" {zone} ", "than": tpu.id}))


def pace_line(connection: Connection, s: Snapshot, tokens: float) -> str | None:
    """The line in which it must wait for the pace, if any. Everybody's first attempt outranks a race."""
    tpu = s.tpu
    if not s.in_phase(Phase.WANTED):
        return tpu.project if tokens < 1 or has_older(connection, tpu, tpu.project) else None
    since = id_floor("tpu", s.now - s.settings.rest_interval)
    must_wait = (
        tokens < 1 + connection.execute(_NEWCOMERS, {"since": since, "of": tpu.project}).scalar_one()
        or connection.scalar(_OLDEST, {"waiting_in": tpu.project, "for_zone": "", "count": 1})
        or has_older(connection, tpu, tpu.project + SPARE)
    )
    return tpu.project + SPARE if must_wait else None


def call_next(connection: Connection, now: datetime, settings: Settings) -> None:
    """Makes due those whose turn has come."""

    def call(line: str, zone: str, count: int) -> int:
        turn = {"waiting_in": line, "for_zone": f" {zone} ", "count": min(count, MOST_AT_ONCE), "now": now}
        return connection.execute(_CALL, turn).rowcount if count > 0 else 0

    for pace in connection.execute(_PACES_WITH_A_LINE).all():
        tokens = int(pacing.tokens(pace, now, settings))
        call(pace.project + SPARE, "", tokens - call(pace.project, "", tokens))
    for memory in connection.execute(_ZONES_WITH_A_LINE).all():
        out = memories.is_out(memory, now, settings)
        call(memory.line, memory.zone, int(memory.retry_at <= now) if out else MOST_AT_ONCE)
