"""Keep budgets, offers' names and ends, and spend by type and offer."""

import json
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TIME = sa.DateTime(timezone=True)
HOUR = timedelta(hours=1)
KEY = ["label", "day", "owner", "value", "accelerator_type", "offer"]
MEASURES = ["microdollars", "chip_ms", "unpriced_chip_ms", "saved_microdollars"]
RATES = [f"{part}_{name}" for part in ("daily", "before") for name in MEASURES]
BALANCE = ["spent", "spent_hourly", "committed", "committed_hourly", "endless_hourly"]

Sums = defaultdict[tuple[Any, ...], Counter[str]]


def upgrade() -> None:
    _add_columns()
    op.execute("CREATE TABLE old_spend_days AS SELECT * FROM spend_days")
    op.drop_table("spend_days")
    _sums_by_day("spend_days", MEASURES)
    op.execute(
        "INSERT INTO spend_days SELECT label, day, owner, value, '', '', microdollars, chip_ms, "
        "unpriced_chip_ms, 0 FROM old_spend_days"
    )
    op.drop_table("old_spend_days")

    rates, balances = Sums(Counter), Sums(Counter)
    _count_charged(balances)
    _count_running(rates, balances)
    _fill(_sums_by_day("spend_rates", RATES), rates)
    table = op.create_table(
        "balances",
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("month", sa.Date(), nullable=False),
        *(sa.Column(name, sa.Float(), nullable=False) for name in BALANCE),
        sa.PrimaryKeyConstraint("owner", "month", name=op.f("pk_balances")),
    )
    _fill(table, balances)


def _add_columns() -> None:
    """An empty `terms` has the service price each TPU, and count its commitment, when it next starts."""
    op.add_column("tpus", sa.Column("terms", sa.String(), nullable=False, server_default=""))
    op.add_column("tpus", sa.Column("meters", sa.Text(), nullable=False, server_default="[]"))
    op.add_column("tpus", sa.Column("budgeted_hourly", sa.Float()))
    op.add_column("tpus", sa.Column("commitment", sa.Text()))
    op.add_column("tpus", sa.Column("offer_ends_at", TIME))
    live = sa.text("ended_at IS NULL")
    op.create_index("ix_tpus_terms", "tpus", ["terms", "ended_at"], sqlite_where=live, postgresql_where=live)
    op.add_column("users", sa.Column("budget", sa.Float()))
    op.add_column("users", sa.Column("budget_notice", sa.String()))
    op.add_column("defaults", sa.Column("budget", sa.Float()))
    op.add_column("defaults", sa.Column("offers_changed_at", TIME))
    op.add_column("offers", sa.Column("name", sa.String()))
    op.add_column("offers", sa.Column("until", TIME))
    op.add_column("charges", sa.Column("list_hourly", sa.Float()))
    op.execute("ALTER TABLE charges RENAME COLUMN offer_id TO offer")


def _sums_by_day(name: str, amounts: list[str]) -> sa.Table:
    return op.create_table(
        name,
        *(sa.Column(each, sa.Date() if each == "day" else sa.String(), nullable=False) for each in KEY),
        *(sa.Column(each, sa.BigInteger(), nullable=False) for each in amounts),
        sa.PrimaryKeyConstraint(*KEY, name=op.f(f"pk_{name}")),
        sqlite_with_rowid=False,
    )


def _count_charged(balances: Sums) -> None:
    days = sa.text("SELECT owner, day, microdollars FROM spend_days WHERE label = ''").columns(day=sa.Date)
    for owner, day, amount in op.get_bind().execute(days):
        balances[owner, day.replace(day=1)]["spent"] += amount
    charges = sa.text("SELECT owner, started_at, ended_at, hourly FROM charges WHERE hourly > 0")
    for owner, start, end, hourly in op.get_bind().execute(charges.columns(started_at=TIME, ended_at=TIME)):
        start, end = _in_utc(start), _in_utc(end)
        while start < end:
            until = min(end, _midnight(start.date() + timedelta(days=1)))
            balances[owner, start.date().replace(day=1)]["spent"] += round(
                hourly * 1e6 * ((until - start) / HOUR)
            )
            start = until


def _count_running(rates: Sums, balances: Sums) -> None:
    """The arithmetic is that of `billing/rates.py` and `balances.py`, which later take these amounts away."""
    billing = sa.text(
        "SELECT tpus.id, owner, request, candidate, billed_since, billed_nodes, price "
        "FROM attempts JOIN tpus ON tpus.id = tpu_id WHERE closed_at IS NULL AND billed_since IS NOT NULL"
    )
    meters = defaultdict(list)
    for row in op.get_bind().execute(billing.columns(billed_since=TIME)).all():
        since, candidate = _in_utc(row.billed_since), json.loads(row.candidate)
        chips, hourly = candidate["chips"] * row.billed_nodes, row.price and row.price * row.billed_nodes
        type, offer = candidate["accelerator_type"], candidate.get("offer_id")
        meter = {"since": since.isoformat(), "chips": chips, "hourly": hourly, "list_hourly": None}
        meters[row.id].append(meter | {"accelerator_type": type, "offer": offer})
        into_day = (since - _midnight(since.date())) // timedelta(milliseconds=1)
        for label, value in [("", ""), *json.loads(row.request)["labels"].items()]:
            sums = rates[label, since.date(), row.owner, value, type, offer or ""]
            for part, ms in [("daily", 86_400_000), ("before", into_day)]:
                sums[f"{part}_microdollars"] += round((hourly or 0) * (ms * 1_000_000 / 3_600_000))
                sums[f"{part}_chip_ms"] += chips * ms
                sums[f"{part}_unpriced_chip_ms"] += chips * ms * (hourly is None)
        month, rate = since.date().replace(day=1), round((hourly or 0) * 1_000_000)
        balances[row.owner, month]["spent_hourly"] += rate
        balances[row.owner, month]["spent"] -= round(rate * ((since - _midnight(month)) / HOUR))
    for id, each in meters.items():
        values = {"id": id, "meters": json.dumps(each)}
        op.get_bind().execute(sa.text("UPDATE tpus SET meters = :meters WHERE id = :id"), values)


def _fill(table: sa.Table, sums: Sums) -> None:
    key, zeros = table.primary_key.columns.keys(), dict.fromkeys(table.c.keys(), 0)
    op.bulk_insert(table, [zeros | dict(zip(key, each, strict=True)) | sums[each] for each in sums])


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
