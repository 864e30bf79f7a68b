"""Signs of life from our own parts, so that our downtime is never held against a user."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, select

from orchestrator.settings import Settings
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.shared import pulses

_ALL = select(pulses)


class Part(StrEnum):
    TICK = "tick"  # a scheduler sent it, the broker carried it and a worker ran it
    WEB = "web"


def beat(connection: Connection, part: Part, now: datetime, settings: Settings) -> None:
    last = next((pulse for pulse in connection.execute(_ALL) if pulse.part == part), None)
    if last is None:
        insert_if_new(connection, pulses, {"part": part, "at": now, "since": now})
    elif now - last.at >= settings.poll_interval:
        since = now if now - last.at > settings.downtime else last.since
        connection.execute(pulses.update().where(pulses.c.part == part), {"at": now, "since": since})


def last_beats(connection: Connection) -> dict[str, datetime]:
    return {pulse.part: pulse.at for pulse in connection.execute(_ALL)}


def up_since(connection: Connection, now: datetime, settings: Settings) -> datetime:
    """Since when every part has worked without a break: `now`, while one is down."""
    beating = [pulse.since for pulse in connection.execute(_ALL) if now - pulse.at <= settings.downtime]
    return max(beating) if len(beating) == len(Part) else now
