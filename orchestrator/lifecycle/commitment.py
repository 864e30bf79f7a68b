"""What a TPU can still cost, which counts against its owner's budget."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from orchestrator.db.tables.records import TpuRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.candidate import Candidate
from orchestrator.model.money import Commitment

HOUR = timedelta(hours=1)


def dearest(tpu: TpuRecord, candidates: Iterable[Candidate]) -> float | None:
    """US dollars an hour for all slices, or None if any price is unknown."""
    prices = [each.price for each in candidates]
    return None if None in prices else max(price or 0 for price in prices) * tpu.request.slices


def hourly(snapshot: Snapshot) -> float | None:
    """The most that an hour can cost without another look at the budget."""
    tpu, live = snapshot.tpu, snapshot.live
    actual = dearest(tpu, [live.candidate]) if live else 0
    return None if actual is None or tpu.budgeted_hourly is None else max(actual, tpu.budgeted_hourly)


def hours_left(tpu: TpuRecord, now: datetime) -> float | None:
    """None if it never expires."""
    if end := _latest_end(tpu):
        return max(0, (end - now) / HOUR)
    return tpu.ttl_seconds and tpu.ttl_seconds / 3600


def of(snapshot: Snapshot) -> Commitment | None:
    tpu, rate = snapshot.tpu, hourly(snapshot)
    if rate is None:  # it was admitted with no budget, and what is known of its price still counts
        rate = max(each.price or 0 for each in tpu.candidates) * tpu.request.slices
    if tpu.ending or not rate:
        return None
    # Neither is running down its time: the second waits for `resume`, and may do so past its expiry.
    if tpu.ttl_seconds and (not tpu.ready_at or tpu.held):
        return Commitment(amount=rate * (hours_left(tpu, snapshot.now) or 0))
    return Commitment(hourly=rate, until=_latest_end(tpu))


def _latest_end(tpu: TpuRecord) -> datetime | None:
    """The whole ttl counts even if an offer ends sooner, since the offer may yet be renewed."""
    if not (tpu.ready_at and tpu.ttl_seconds):
        return None
    return max(tpu.ready_at + timedelta(seconds=tpu.ttl_seconds), tpu.expires_at or tpu.ready_at)
