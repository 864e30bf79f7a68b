"""What is billing now, added up as charges are, so that a report need not price each TPU."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection

from orchestrator.billing.ledger import DAY_MS, MEASURES, Row, Tally, Use, date_of, rows_of
from orchestrator.db.sums import add_to
from orchestrator.db.tables.spend import spend_rates
from orchestrator.model.money import Meter

DAILY, BEFORE = ([f"{part}_{name}" for name in MEASURES] for part in ("daily", "before"))
"""The columns for what meters count in a whole day, and for the part of their first day before they began."""

Changes = Counter[tuple[Row, str]]


def of_tpu(owner: str, labels: dict[str, str], meters: Iterable[Meter]) -> Changes:
    changes = Changes()
    for meter in meters:
        rest = meter.chips, meter.hourly, meter.list_hourly, meter.accelerator_type, meter.offer
        use = Use(owner, labels, meter.since, meter.since, *rest)
        day, into_day = divmod(use.bounds()[0], DAY_MS)
        amounts = [*Tally.of(use, DAY_MS).amounts(), *Tally.of(use, into_day).amounts()]
        for row in rows_of(use, date_of(day)):
            changes.update({(row, name): each for name, each in zip(DAILY + BEFORE, amounts, strict=True)})
    return changes


def add(connection: Connection, changes: Changes) -> None:
    sums: dict[Row, dict[str, float]] = defaultdict(dict)
    for (row, column), amount in changes.items():
        if amount:
            sums[row][column] = amount
    add_to(connection, spend_rates, sums)
