"""Charges are moved into sums by day, so that a report reads a few rows however long the history is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from orchestrator.context import Context
from orchestrator.db.tables.core import charges
from orchestrator.db.tables.spend import spend_days
from orchestrator.model.clock import LONG_AGO

BATCH = 500
HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
MEASURES = ("microdollars", "chip_ms", "unpriced_chip_ms")

CHARGES = charges.c["owner", "labels", "started_at", "ended_at", "chips", "hourly"]
_ANY = select(charges.c.id).limit(1)
_TAKE = (
    charges.delete()
    .where(charges.c.id.in_(select(charges.c.id).limit(BATCH).with_for_update(skip_locked=True)))
    .returning(*CHARGES)
)
_MS = timedelta(milliseconds=1)


class Use(NamedTuple):
    """Some chips, billable for a stretch of time."""

    owner: str
    labels: dict[str, str]
    started_at: datetime
    ended_at: datetime
    chips: int
    hourly: float | None

    def bounds(self) -> tuple[int, int]:
        """Its start and end, in milliseconds since 1970."""
        return (self.started_at - LONG_AGO) // _MS, (self.ended_at - LONG_AGO) // _MS


@dataclass(slots=True)
class Tally:
    microdollars: int = 0
    chip_ms: int = 0
    unpriced_chip_ms: int = 0

    def count(self, use: Use, ms: int) -> None:
        self.chip_ms += use.chips * ms
        if use.hourly is None:
            self.unpriced_chip_ms += use.chips * ms
        else:
            self.microdollars += round(use.hourly * ms * 1_000_000 / HOUR_MS)

    def add(self, other: Self, times: int = 1) -> None:
        self.microdollars += times * other.microdollars
        self.chip_ms += times * other.chip_ms
        self.unpriced_chip_ms += times * other.unpriced_chip_ms


def split_by_day(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each day of UTC in a stretch, counted from 1970, with its share of the milliseconds."""
    while start < end:
        day = start // DAY_MS
        until = min(end, (day + 1) * DAY_MS)
        yield day, until - start
        start = until


def date_of(day: int) -> date:
    return LONG_AGO.date() + timedelta(days=day)


def roll_up(context: Context) -> None:
    """Adds charges to the sums by day. Each is deleted in the same transaction, so it counts once."""
    with context.database.read() as connection:
        more = bool(connection.scalar(_ANY))
    while more:
        with context.database.write() as connection:
            taken = [Use(*row) for row in connection.execute(_TAKE)]
            _add_in(connection, taken)
        more = len(taken) == BATCH


def _add_in(connection: Connection, uses: list[Use]) -> None:
    sums: dict[tuple[str, int, str, str], Tally] = defaultdict(Tally)
    for use in uses:
        for day, ms in split_by_day(*use.bounds()):
            for label, value in [("", ""), *use.labels.items()]:
                sums[label, day, use.owner, value].count(use, ms)
    # In the order of their keys, so that two workers cannot deadlock.
    rows = [
        {"label": label, "day": date_of(day), "owner": owner, "value": value, **asdict(tally)}
        for (label, day, owner, value), tally in sorted(sums.items())
    ]
    insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(spend_days)
    added = {name: spend_days.c[name] + insert.excluded[name] for name in MEASURES}
    if rows:
        connection.execute(
            insert.on_conflict_do_update(index_elements=spend_days.primary_key, set_=added), rows
        )
