"""Where a TPU's attempts lie on a time axis: one row for each candidate, in percent of the width."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from tpuyard.models.tpus import Attempt

THINNEST = 1.0  # a refusal takes no time, and must still show


class Bar(NamedTuple):
    left: float
    width: float
    tone: str
    attempt: Attempt


class TimeAxis(NamedTuple):
    start: datetime
    end: datetime
    rows: dict[tuple[str | None, ...], list[Bar]]


def time_axis(attempts: Sequence[Attempt], now: datetime) -> TimeAxis:
    start = min(attempt.created_at for attempt in attempts)
    end = max(start + timedelta(seconds=1), *(attempt.closed_at or now for attempt in attempts))
    rows: dict[tuple[str | None, ...], list[Bar]] = {}
    for attempt in sorted(attempts, key=lambda attempt: attempt.created_at):
        for since, until, tone in _stretches(attempt, now):
            width = max(100 * (until - since) / (end - start), THINNEST)
            left = min(100 * (since - start) / (end - start), 100 - width)
            row = attempt.zone, attempt.accelerator_type, attempt.provisioning_model
            rows.setdefault(row, []).append(Bar(round(left, 2), round(width, 2), tone, attempt))
    return TimeAxis(start, end, rows)


def _stretches(attempt: Attempt, now: datetime) -> Iterator[tuple[datetime, datetime, str]]:
    end = attempt.closed_at or now
    if attempt.ready_at:
        yield attempt.ready_at, end, "good"
        yield attempt.created_at, attempt.ready_at, "busy"  # last, so that it stays on top however thin
    else:
        yield attempt.created_at, end, "warn" if attempt.outcome else "busy"
