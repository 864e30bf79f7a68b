"""Signs of life from our own parts, so that our downtime is never held against a user."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, select

from orchestrator.settings import Settings
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.shared import pulses

_ALL = select(pulses)


class Part(StrEnum):
    TICK = "tick"  # a scheduler sent it, the broker carried it and a worker ran it
    WEB = "web"


class Uptime(NamedTuple):
    is_up: bool
    since: datetime
    """Since when every part has worked without a break: now, while one is down."""
    down_seconds: float
    """The length of all the outages that have ended."""


def beat(connection: Connection, part: Part, now: datetime, settings: Settings) -> datetime:
    """Notes that the part works. Returns the time of its last beat."""
    beats = {pulse.part: pulse for pulse in connection.execute(_ALL)}
    if not (last := beats.pop(part, None)):
        insert_if_new(connection, pulses, {"part": part, "at": now, "since": now, "down_seconds": 0})
        return now
    values: dict[str, object] = {"at": now}
    if (gap := now - last.at) > settings.downtime:
        for other in beats.values():  # an outage of both parts counts once
            if other.down_from:
                gap -= max(min(now, other.since) - max(last.at, other.down_from), timedelta(0))
        values |= {
            "since": now,
            "down_from": last.at,
            "down_seconds": last.down_seconds + gap.total_seconds(),
        }
    if now - last.at >= settings.poll_interval:
        connection.execute(pulses.update().where(pulses.c.part == part), values)
    previous: datetime = last.at
    return previous


def last_beats(connection: Connection) -> dict[str, datetime]:
    return {pulse.part: pulse.at for pulse in connection.execute(_ALL)}


def uptime(connection: Connection, now: datetime, settings: Settings) -> Uptime:
    beats = connection.execute(_ALL).all()
    beating = [pulse.since for pulse in beats if now - pulse.at <= settings.downtime]
    is_up = len(beating) == len(Part)
    return Uptime(is_up, max(beating) if is_up else now, sum(pulse.down_seconds for pulse in beats))
