"""One pace of create calls per project, over all workers. It slows down when Google says so."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select

from orchestrator.clock import id_floor
from orchestrator.cloud.errors import Cause
from orchestrator.settings import Settings
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.shared import paces

MINUTE = timedelta(minutes=1)
RECOVERY = 5 * MINUTE  # a slowed pace doubles in this time

_MINE = paces.c.project == bindparam("of")
_LOCK = select(paces).where(_MINE).with_for_update()
_UPDATE = paces.update().where(_MINE)


def lock(connection: Connection, project: str, now: datetime, settings: Settings) -> AnyRow:
    """The project's pace. Its lock also guards the project's capacity memory."""
    if pace := connection.execute(_LOCK, {"of": project}).first():
        return pace
    full = {"project": project, "tokens": settings.creates_per_minute, "counted_at": now, "strikes": 0}
    insert_if_new(connection, paces, full)
    return connection.execute(_LOCK, {"of": project}).one()


def per_minute(pace: AnyRow, now: datetime, settings: Settings) -> float:
    if not pace.slowed_at:
        return settings.creates_per_minute
    return float(
        min(settings.creates_per_minute, pace.slowed_to * 2 ** min((now - pace.slowed_at) / RECOVERY, 40))
    )


def tokens(pace: AnyRow, now: datetime, settings: Settings) -> float:
    """How many creates may go now: at most a minute's worth."""
    rate = per_minute(pace, now, settings)
    return float(min(rate, pace.tokens + rate * ((now - pace.counted_at) / MINUTE)))


def next_token_at(pace: AnyRow, now: datetime, settings: Settings) -> datetime:
    return now + MINUTE * max(0, 1 - tokens(pace, now, settings)) / per_minute(pace, now, settings)


def spend(connection: Connection, pace: AnyRow, now: datetime, settings: Settings) -> None:
    connection.execute(
        _UPDATE, {"of": pace.project, "tokens": tokens(pace, now, settings) - 1, "counted_at": now}
    )


def slow_down(connection: Connection, pace: AnyRow, now: datetime, settings: Settings) -> None:
    """Pauses, and then goes a little slower than what Google took in the last minute."""
    if pace.slowed_at and now < pace.slowed_at + _pause(pace.strikes, settings):
        return  # a call that was already on its way when we paused
    taken = connection.scalar(
        select(func.count()).where(
            attempts.c.id >= id_floor("att", now - MINUTE),
            attempts.c.project == pace.project,
            attempts.c.outcome.is_distinct_from(Cause.RATE_LIMIT),
        )
    )
    slowest = MINUTE / (2 * settings.poll_interval)
    strikes = pace.strikes + 1 if pace.slowed_at and now - pace.slowed_at < MINUTE else 0
    slowed = {
        "slowed_to": max(0.9 * (taken or 0), slowest),
        "slowed_at": now,
        "strikes": strikes,
        "tokens": 1,
        "counted_at": now + _pause(strikes, settings),
    }
    connection.execute(_UPDATE, {"of": pace.project, **slowed})


def _pause(strikes: int, settings: Settings) -> timedelta:
    return settings.poll_interval * (1 << min(strikes, 3))
