"""Reports of estimated spend: the sums by day, the latest charges, and what is billing now."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, String, Table, cast, func, select

from orchestrator.billing.balances import next_month
from orchestrator.billing.ledger import CHARGES, DAY_MS, HOUR_MS, MEASURES, Tally, Use
from orchestrator.billing.rates import BEFORE, DAILY
from orchestrator.context import Context
from orchestrator.db.tables.spend import spend_days, spend_rates
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.errors import Invalid
from tpuyard.models.spend import Amount, Spend, SpendQuery, SpendRow

MOST_ROWS = 500
USUAL_DAYS = 30
LONGEST_DAYS = 3660
TIMES = {"day": len("2027-01-31"), "month": len("2027-01")}

Key = tuple[str | None, ...]
Sums = defaultdict[Key, Tally]

_COLUMNS = {"owner": "owner", "label": "value", "type": "accelerator_type", "offer": "offer"}


class Period(NamedTuple):
    """A day, a month or the whole report, with its bounds in milliseconds since 1970."""

    name: str
    start: int
    end: int


def spend(context: Context, wanted: SpendQuery, most: int | None = MOST_ROWS) -> Spend:
    now, by = context.clock(), wanted.dimensions
    until = wanted.until or now.date()
    a_year = next_month(date(until.year - 1, until.month, 1))
    since = wanted.since or (a_year if "month" in by else until - timedelta(days=USUAL_DAYS - 1))
    if not 0 <= (until - since).days < LONGEST_DAYS:
        raise Invalid({"since": "must not be after the last day, nor more than ten years before it"})
    # Amounts move from meters to charges to days, so all three are read as of one moment.
    with context.database.snapshot() as connection:
        report = _Report(connection, wanted, since, until, now)
        sums = report.sums()

    total = Tally()
    for tally in sums.values():
        total.add(tally)
    if len(by) == 1 and by[0] in TIMES:
        keys: list[Key] = [(period.name,) for period in report.periods]
        most = None
    else:
        keys = [key for key, tally in sums.items() if tally.chip_ms]
        keys.sort(key=lambda key: (-sums[key].microdollars, -sums[key].chip_ms, [each or "" for each in key]))
    shown = keys[:most] if len(by) == 1 else _in_groups(keys[:most], by, sums)
    return Spend(
        by=wanted.by,
        label=wanted.label,
        since=since,
        until=until,
        items=[SpendRow(key=key[0], group=list(key), **_amount(sums[key])) for key in shown],
        total=Amount(**_amount(total)),
        truncated=len(shown) < len(keys),
    )


def as_csv(context: Context, wanted: SpendQuery) -> str:
    text, report = io.StringIO(), spend(context, wanted, most=None)
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*report.headings(), *Amount.model_fields])
    for row in report.items:
        amounts = (getattr(row, name) for name in Amount.model_fields)
        keys = ("(none)" if key is None else _as_text(key) for key in row.group)
        writer.writerow([*keys, *("unknown" if amount is None else amount for amount in amounts)])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")) else cell


class _Report:
    def __init__(self, connection: Connection, wanted: SpendQuery, since: date, until: date, now: datetime):
        self._connection, self._wanted, self._since, self._until = connection, wanted, since, until
        self._by, self._now = wanted.dimensions, (now - LONG_AGO) // timedelta(milliseconds=1)
        self._time = next((name for name in self._by if name in TIMES), None)
        self.periods = list(self._periods())

    def sums(self) -> Sums:
        sums = self._stored("")
        if label := self._wanted.label:  # what lacks the label is the total, less all that has it
            at = self._by.index("label")
            for key, tally in self._stored(label).items():
                sums[(*key[:at], None, *key[at + 1 :])].add(tally, times=-1)
                sums[key] = tally
        for use in map(Use._make, self._connection.execute(select(*CHARGES))):
            if self._wanted.owner in (None, use.owner):
                self._add_charge(sums, use)
        return sums

    def _periods(self) -> Iterator[Period]:
        day, last = self._since, self._until + timedelta(days=1)
        while day < last:
            ends = {"day": day + timedelta(days=1), "month": next_month(day.replace(day=1))}
            end = min(last, ends.get(self._time or "", last))
            yield Period(str(day)[: TIMES.get(self._time or "")], _ms(day), _ms(end))
            day = end

    def _stored(self, label: str) -> Sums:
        """The days that have been added up, and the meters that are running."""
        sums, days = Sums(Tally), spend_days.c.day
        time = func.substr(cast(days, String), 1, TIMES[self._time]) if self._time else None
        within = days.between(self._since, self._until)
        for values, period, amounts in self._grouped(spend_days, label, time, within, MEASURES):
            sums[self._key(values, period)].add(Tally(*amounts))
        days = spend_rates.c.day
        running = (days <= self._until) & (spend_rates.c.daily_chip_ms != 0)
        for values, day, amounts in self._grouped(spend_rates, label, days, running, DAILY + BEFORE):
            began, daily, before = _ms(day), amounts[: len(DAILY)], amounts[len(DAILY) :]
            for period in self.periods:
                if (ms := min(period.end, self._now) - max(period.start, began)) > 0:
                    is_first = period.start <= began
                    counted = (a * ms // DAY_MS - b * is_first for a, b in zip(daily, before, strict=True))
                    sums[self._key(values, period.name)].add(Tally(*counted))
        return sums

    def _grouped(
        self,
        table: Table,
        label: str,
        time: ColumnElement[Any] | None,
        condition: ColumnElement[bool],
        measures: Sequence[str],
    ) -> Iterator[tuple[dict[str, str | None], Any, list[int]]]:
        """Each group's values by dimension, its `time`, and its sums."""
        names = [name for name in self._by if name not in TIMES and (label or name != "label")]
        groups = [
            *(table.c[_COLUMNS[name]] for name in names),
            *([] if time is None else [time.label("time")]),
        ]
        query = select(*groups, *(func.sum(table.c[name]) for name in measures)).group_by(*groups)
        query = query.where(table.c.label == label, condition).having(func.count() > 0)
        if self._wanted.owner:
            query = query.where(table.c.owner == self._wanted.owner)
        for row in self._connection.execute(query).all():
            values = {
                name: each if name == "label" else each or None
                for name, each in zip(names, row, strict=False)
            }
            yield values, row[len(names)], list(map(int, row[len(groups) :]))

    def _add_charge(self, sums: Sums, use: Use) -> None:
        values = {"owner": use.owner, "type": use.accelerator_type, "offer": use.offer}
        values["label"] = use.labels.get(self._wanted.label or "")
        start, end = use.bounds()
        for period in self.periods:
            if period.start < end and start < period.end:
                ms = min(end, period.end) - max(start, period.start)
                sums[self._key(values, period.name)].add(Tally.of(use, ms))

    def _key(self, values: dict[str, str | None], period: str) -> Key:
        return tuple(period if name in TIMES else values.get(name) for name in self._by)


def _in_groups(dearest_first: list[Key], by: list[str], sums: Sums) -> list[Key]:
    """By the first dimension and then the second: times in order, and anything else dearest first."""
    totals = defaultdict[str | None, int](int)
    for key, tally in sums.items():
        totals[key[0]] += tally.microdollars

    def place(key: Key) -> tuple[int, str, str]:
        first, second = (each or "" for each in key)
        return 0 if by[0] in TIMES else -totals[key[0]], first, second if by[1] in TIMES else ""

    return sorted(dearest_first, key=place)


def _ms(day: date) -> int:
    return (day - LONG_AGO.date()).days * DAY_MS


def _amount(tally: Tally) -> dict[str, Any]:
    known = round(tally.microdollars / 1_000_000, 4)
    return {
        "estimated_cost": None if tally.unpriced_chip_ms else known,
        "known_cost": known,
        "chip_hours": round(tally.chip_ms / HOUR_MS, 4),
        "unpriced_chip_hours": round(tally.unpriced_chip_ms / HOUR_MS, 4),
        "saved": round(tally.saved_microdollars / 1_000_000, 4),
    }
