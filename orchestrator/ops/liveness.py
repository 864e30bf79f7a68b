"""Signs of life from our own parts, so that our downtime is never held against a user."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from orchestrator.db.changes import Changes, fetch
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.installation import LivenessRecord, Part, liveness
from orchestrator.settings import Settings

_ALL = select(liveness)


def beat(connection: Connection, part: Part, now: datetime, settings: Settings) -> datetime:
    """Notes that the part works. Returns the time of its last beat."""
    changes = Changes(connection)
    parts = {each.part: each for each in changes.load(LivenessRecord, _ALL)}
    if not (mine := parts.pop(part, None)):
        insert_if_new(connection, liveness, vars(LivenessRecord(part=part, at=now, since=now)))
        return now
    previous, gap = mine.at, now - mine.at
    if gap > settings.timings.downtime:
        for other in parts.values():  # downtime of both parts counts once
            if other.down_from:
                gap -= max(min(now, other.since) - max(previous, other.down_from), timedelta(0))
        mine.since, mine.down_from, mine.down_seconds = now, previous, mine.down_seconds + gap.total_seconds()
    # A beat that a clock's step has left in the future would hide the start of the next downtime.
    if now - previous >= settings.poll_interval or now < previous:
        mine.at = now
        changes.save([mine])
    return previous


def of_parts(connection: Connection) -> dict[str, LivenessRecord]:
    return {each.part: each for each in fetch(connection, LivenessRecord, _ALL)}


def last_beats(connection: Connection) -> dict[str, datetime]:
    return {part: each.at for part, each in of_parts(connection).items()}
