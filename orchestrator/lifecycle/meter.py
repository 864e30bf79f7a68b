"""What each attempt costs while it bills. None stands for an unknown amount, and spreads through sums."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.db.tables.records import AttemptRecord, ChargeRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.candidate import Candidate
from orchestrator.model.money import Meter


def total(amounts: Iterable[float | None]) -> float | None:
    amounts = list(amounts)
    return None if None in amounts else float(sum(amount or 0 for amount in amounts))


def hourly(attempt: AttemptRecord) -> float | None:
    return hourly_of(attempt.price, attempt.billed_nodes)


def hourly_of(price: float | None, billed_nodes: int) -> float | None:
    if not billed_nodes:
        return 0
    return None if price is None else price * billed_nodes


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
    return leave_ended_offer(snapshot, attempt) + _charge_until(snapshot, attempt, snapshot.now)


def change_terms(
    snapshot: Snapshot, attempt: AttemptRecord, to: Candidate, at: datetime
) -> list[ChargeRecord]:
    """Books the time until `at` on the old terms. The rest counts on the new."""
    charges = _charge_until(snapshot, attempt, at)
    attempt.candidate, attempt.price = to, to.price
    return charges


def leave_ended_offer(snapshot: Snapshot, attempt: AttemptRecord) -> list[ChargeRecord]:
    """Hardware that outlasts its offer, as when we are down, counts at the list price from then on."""
    was = attempt.candidate
    if not (was.offer and was.until and was.until <= snapshot.now):
        return []
    return change_terms(snapshot, attempt, replace(was, price=was.list_price, offer=None), was.until)


def of(attempt: AttemptRecord) -> Meter | None:
    candidate, nodes = attempt.candidate, attempt.billed_nodes
    if not attempt.billed_since:
        return None
    return Meter(
        since=attempt.billed_since,
        chips=nodes * candidate.chips,
        hourly=hourly(attempt),
        list_hourly=candidate.list_price and candidate.list_price * nodes,
        accelerator_type=candidate.accelerator_type,
        offer=candidate.offer,
    )


def _charge_until(snapshot: Snapshot, attempt: AttemptRecord, until: datetime) -> list[ChargeRecord]:
    tpu, meter = snapshot.tpu, of(attempt)
    if not meter or until <= meter.since:
        return []
    amount = running(attempt, until)
    attempt.cost, tpu.cost = total([attempt.cost, amount]), total([tpu.cost, amount])
    attempt.billed_since = until
    return [
        ChargeRecord(
            id=snapshot.new_id("chg"),
            owner=tpu.owner,
            labels=tpu.request.labels,
            accelerator_type=meter.accelerator_type,
            offer=meter.offer,
            started_at=meter.since,
            ended_at=until,
            chips=meter.chips,
            hourly=meter.hourly,
            list_hourly=meter.list_hourly,
        )
    ]
