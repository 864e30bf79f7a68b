"""Estimated spend by owner, label or day: the sums by day, the latest charges, and what is billing now."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from sqlalchemy import Connection, func, select

from orchestrator.billing.ledger import CHARGES, DAY_MS, HOUR_MS, MEASURES, Tally, Use, date_of, split_by_day
from orchestrator.context import Context
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.spend import spend_days
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.errors import Invalid
from tpuyard.models.spend import Amount, Spend, SpendQuery, SpendRow

MOST_ROWS = 500
USUAL_DAYS = 30
LONGEST_DAYS = 3660

Sums = dict[str | None, Tally]

_BILLING = (
    select(tpus.c.owner, tpus.c.request, *attempts.c["candidate", "billed_since", "billed_nodes", "price"])
    .join_from(attempts, tpus)
    .where(attempts.c.closed_at.is_(None), attempts.c.billed_nodes > 0)
)


def spend(context: Context, wanted: SpendQuery, most: int | None = MOST_ROWS) -> Spend:
    now = context.clock()
    until = wanted.until or now.date()
    since = wanted.since or until - timedelta(days=USUAL_DAYS - 1)
    if not 0 <= (until - since).days < LONGEST_DAYS:
        raise Invalid({"since": "must not be after until, nor more than ten years before it"})
    # Amounts move from attempts to charges to days, so all three are read as of one moment.
    with context.database.snapshot() as connection:
        sums = _rolled_up(connection, wanted, since, until)
        _add_recent(sums, _recent(connection, now), wanted, since, until)

    total = Tally()
    for tally in sums.values():
        total.add(tally)
    if wanted.by == "day":
        keys: list[str | None] = [str(since + timedelta(days=n)) for n in range((until - since).days + 1)]
        most = None
    else:
        used = (key for key, tally in sums.items() if tally.chip_ms)
        keys = sorted(used, key=lambda key: (-sums[key].microdollars, -sums[key].chip_ms, key or ""))
    return Spend(
        by=wanted.by,
        label=wanted.label,
        since=since,
        until=until,
        items=[SpendRow(key=key, **dict(_amount(sums[key]))) for key in keys[:most]],
        total=_amount(total),
        truncated=len(keys[:most]) < len(keys),
    )


def as_csv(context: Context, wanted: SpendQuery) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([wanted.label or wanted.by, *Amount.model_fields])
    for row in spend(context, wanted, most=None).items:
        amounts = (getattr(row, name) for name in Amount.model_fields)
        key = "(none)" if row.key is None else _as_text(row.key)
        writer.writerow([key, *("unknown" if amount is None else amount for amount in amounts)])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.startswith(tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")) else cell


def _rolled_up(connection: Connection, wanted: SpendQuery, since: date, until: date) -> Sums:
    days = spend_days.c

    def grouped(label: str, by: str) -> Sums:
        query = select(days[by], *(func.sum(days[name]) for name in MEASURES)).group_by(days[by])
        query = query.where(days.label == label, days.day.between(since, until))
        rows = connection.execute(query.where(days.owner == wanted.owner) if wanted.owner else query)
        return defaultdict(Tally, {str(key): Tally(*map(int, amounts)) for key, *amounts in rows})

    if not wanted.label:
        return grouped("", wanted.by)
    sums, unlabelled = grouped(wanted.label, "value"), grouped("", "value")[""]
    for tally in sums.values():
        unlabelled.add(tally, times=-1)
    sums[None] = unlabelled
    return sums


def _recent(connection: Connection, now: datetime) -> Iterator[Use]:
    yield from (Use(*row) for row in connection.execute(select(*CHARGES)))
    for owner, request, candidate, since, nodes, price in connection.execute(_BILLING):
        yield Use(owner, request.labels, since, now, nodes * candidate.chips, price and price * nodes)


def _add_recent(sums: Sums, uses: Iterator[Use], wanted: SpendQuery, since: date, until: date) -> None:
    first, last = ((day - LONG_AGO.date()).days for day in (since, until))
    by_day: dict[int, Tally] = defaultdict(Tally)
    for use in uses:
        start, end = use.bounds()
        start, end = max(start, first * DAY_MS), min(end, (last + 1) * DAY_MS)
        if start >= end or wanted.owner not in (None, use.owner):
            continue
        if wanted.by == "day":
            for day, ms in split_by_day(start, end):
                by_day[day].count(use, ms)
        else:
            sums[use.labels.get(wanted.label) if wanted.label else use.owner].count(use, end - start)
    for day, tally in by_day.items():
        sums[str(date_of(day))].add(tally)


def _amount(tally: Tally) -> Amount:
    known = round(tally.microdollars / 1_000_000, 4)
    return Amount(
        estimated_cost=None if tally.unpriced_chip_ms else known,
        known_cost=known,
        chip_hours=round(tally.chip_ms / HOUR_MS, 4),
        unpriced_chip_hours=round(tally.unpriced_chip_ms / HOUR_MS, 4),
    )
