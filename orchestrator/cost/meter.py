"""The meter of each attempt. None stands for an unknown amount, and spreads through sums."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from orchestrator.store.tables.records import AttemptRecord


def total(amounts: Iterable[float | None]) -> float | None:
    amounts = list(amounts)
    return None if None in amounts else float(sum(amount or 0 for amount in amounts))


def hourly(attempt: AttemptRecord) -> float | None:
    if not attempt.billed_nodes:
        return 0
    return None if attempt.price is None else attempt.price * attempt.billed_nodes


def running(attempt: AttemptRecord, now: datetime) -> float | None:
    """What the attempt has run up since its last charge."""
    rate = hourly(attempt)
    if not rate or not attempt.billed_since:
        return rate
    return rate * max(0, (now - attempt.billed_since) / timedelta(hours=1))
