"""Charges are moved into sums by day, so that a report reads a few rows however long the history is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection, select

from orchestrator.context import Context
from orchestrator.db.sums import add_to
from orchestrator.db.tables.core import charges
from orchestrator.db.tables.spend import spend_days
from orchestrator.model.clock import LONG_AGO

BATCH = 500
HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
MEASURES = ("microdollars", "chip_ms", "unpriced_chip_ms", "saved_microdollars")

_MS = timedelta(milliseconds=1)

Row = tuple[str, date, str, str, str, str]
"""The key of a row of sums: label, day, owner, value, type and offer."""


class Use(NamedTuple):
    """Some chips, billable for a stretch of time."""

    owner: str
    labels: dict[str, str]
    started_at: datetime
    ended_at: datetime
    chips: int
    hourly: float | None
    list_hourly: float | None
    accelerator_type: str | None
    offer: str | None

    def bounds(self) -> tuple[int, int]:
        """Its start and end, in milliseconds since 1970."""
        return (self.started_at - LONG_AGO) // _MS, (self.ended_at - LONG_AGO) // _MS


CHARGES = charges.c[Use._fields]
_ANY = select(charges.c.id).limit(1)
_TAKE = (
    charges.delete()
    .where(charges.c.id.in_(select(charges.c.id).limit(BATCH).with_for_update(skip_locked=True)))
    .returning(*CHARGES)
)


@dataclass(slots=True)
class Tally:
    microdollars: int = 0
    chip_ms: int = 0
    unpriced_chip_ms: int = 0
    saved_microdollars: int = 0

    @classmethod
    def of(cls, use: Use, ms: int) -> Self:
        if use.hourly is None:
            return cls(0, use.chips * ms, use.chips * ms)
        saved = 0 if use.list_hourly is None else use.list_hourly - use.hourly
        scale = ms * 1_000_000 / HOUR_MS
        return cls(round(use.hourly * scale), use.chips * ms, 0, round(saved * scale))

    def amounts(self) -> tuple[int, int, int, int]:
        return self.microdollars, self.chip_ms, self.unpriced_chip_ms, self.saved_microdollars

    def add(self, other: Self, times: int = 1) -> None:
        self.microdollars += times * other.microdollars
        self.chip_ms += times * other.chip_ms
        self.unpriced_chip_ms += times * other.unpriced_chip_ms
        self.saved_microdollars += times * other.saved_microdollars


def rows_of(use: Use, day: date) -> Iterator[Row]:
    """Those in which the use counts: one for each label, and one for all."""
    for label, value in [("", ""), *use.labels.items()]:
        yield label, day, use.owner, value, use.accelerator_type or "", use.offer or ""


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
    sums: dict[Row, Tally] = defaultdict(Tally)
    for use in uses:
        for day, ms in split_by_day(*use.bounds()):
            tally = Tally.of(use, ms)
            for row in rows_of(use, date_of(day)):
                sums[row].add(tally)
    add_to(connection, spend_days, {row: asdict(tally) for row, tally in sums.items()})
