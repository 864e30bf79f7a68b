"""Each owner's spend this month and what their TPUs can still cost, so a check costs the same for any fleet.

Both change with time at a steady rate. So a row holds sums of straight lines: their values at the start of
its month, and their slopes. A TPU changes them only when its price, its expiry or its billing does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Connection, select

from orchestrator.db.sums import add_to
from orchestrator.db.tables.records import ChargeRecord
from orchestrator.db.tables.spend import balances
from orchestrator.model.money import Commitment, Meter

MICRO = 1_000_000

Changes = Counter[tuple[str, date, str]]
"""Microdollars by owner, month and column. They are whole, so that what is added and taken away cancels."""


@dataclass
class Balance:
    spent: float = 0
    committed: float = 0


def month_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date().replace(day=1)


def next_month(month: date) -> date:
    return (month + timedelta(days=31)).replace(day=1)


def of_tpu(
    owner: str, created_at: datetime, meters: Iterable[Meter], commitment: Commitment | None
) -> Changes:
    changes = Changes()
    for meter in meters:
        month, rate = month_of(meter.since), round((meter.hourly or 0) * MICRO)
        changes[owner, month, "spent_hourly"] += rate
        changes[owner, month, "spent"] -= round(rate * _hours_into(month, meter.since))
    if commitment:
        month, rate = month_of(created_at), round(commitment.hourly * MICRO)
        hours = _hours_into(month, commitment.until) if commitment.until else 0
        changes[owner, month, "committed"] += round(commitment.amount * MICRO + rate * hours)
        changes[owner, month, "committed_hourly" if commitment.until else "endless_hourly"] += rate
    return changes


def of_charge(charge: ChargeRecord) -> Changes:
    changes, month = Changes(), month_of(charge.started_at)
    while (end := _hours_into(month, charge.ended_at)) > 0:
        following = next_month(month)
        hours = min(end, 24 * (following - month).days) - max(0, _hours_into(month, charge.started_at))
        changes[charge.owner, month, "spent"] += round((charge.hourly or 0) * MICRO * hours)
        month = following
    return changes


def add(connection: Connection, changes: Changes) -> None:
    sums: dict[tuple[str, date], dict[str, float]] = defaultdict(dict)
    for (owner, month, column), amount in changes.items():
        if amount:
            sums[owner, month][column] = float(amount)
    add_to(connection, balances, sums)


def read(connection: Connection, now: datetime, owner: str | None = None) -> defaultdict[str, Balance]:
    """Of one owner, or of all. A TPU that never expires is committed to the end of this month."""
    found, month = defaultdict[str, Balance](Balance), month_of(now)
    passed, left = _hours_into(month, now), -_hours_into(next_month(month), now)
    for row in connection.execute(select(balances).filter_by(owner=owner) if owner else select(balances)):
        balance, ran = found[row.owner], _hours_into(row.month, now)
        if row.month <= month:
            balance.spent += (row.spent * (row.month == month) + row.spent_hourly * passed) / MICRO
        balance.committed += (row.committed - row.committed_hourly * ran + row.endless_hourly * left) / MICRO
    for balance in found.values():  # the line of a TPU that has outlived its expiry goes below zero
        balance.spent, balance.committed = max(0.0, balance.spent), max(0.0, balance.committed)
    return found


def _hours_into(month: date, moment: datetime) -> float:
    return (moment - datetime.combine(month, time(), UTC)) / timedelta(hours=1)
