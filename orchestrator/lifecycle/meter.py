"""What each attempt costs while it bills. None stands for an unknown amount, and spreads through sums."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from orchestrator.db.tables.records import AttemptRecord, ChargeRecord
from orchestrator.lifecycle.snapshot import Snapshot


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


def set_billed_nodes(snapshot: Snapshot, attempt: AttemptRecord, count: int) -> list[ChargeRecord]:
    if count == attempt.billed_nodes:
        return []
    charges = charge(snapshot, attempt)
    attempt.billed_nodes, attempt.billed_since = count, snapshot.now if count else None
    return charges


def charge(snapshot: Snapshot, attempt: AttemptRecord) -> list[ChargeRecord]:
    """Books what the attempt has run up, to the owner and labels that its TPU has now."""
    tpu, since = snapshot.tpu, attempt.billed_since
    if not since:
        return []
    amount = running(attempt, snapshot.now)
    attempt.cost, tpu.cost = total([attempt.cost, amount]), total([tpu.cost, amount])
    attempt.billed_since = snapshot.now
    return [
        ChargeRecord(
            id=snapshot.new_id("chg"),
            owner=tpu.owner,
            labels=tpu.request.labels,
            accelerator_type=attempt.candidate.accelerator_type,
            offer_id=attempt.candidate.offer_id,
            started_at=since,
            ended_at=max(snapshot.now, since),
            chips=attempt.billed_nodes * attempt.candidate.chips,
            hourly=hourly(attempt),
        )
    ]
