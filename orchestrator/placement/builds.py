"""How long builds take in a pool, so that an attempt is not read at every poll before it can be ready."""

from datetime import timedelta

from orchestrator.db.tables.placement import CapacityRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import CapacityReport
from orchestrator.model.failure import Cause
from orchestrator.model.timings import Timings

FEWEST, MOST = 3, 20  # builds to go by


def learn(memory: CapacityRecord, snapshot: Snapshot, report: CapacityReport) -> None:
    attempt, timings, up_since = report.attempt, snapshot.timings, snapshot.uptime.since
    if report.status not in ("available", Cause.QUEUE_REFUSED):
        memory.build_seconds = ()  # the next create may be refused too, and that must be seen at once
    elif attempt.ready_at and attempt.expected_at and up_since and up_since <= attempt.created_at:
        took = (attempt.ready_at - attempt.created_at).total_seconds()
        if attempt.ready_at <= attempt.expected_at + timings.poll:
            took *= 0.75  # it was ready at our first close look, and may have been so for a while
        memory.build_seconds = (*memory.build_seconds, round(took, 1))[-MOST:]


def shortest(memory: CapacityRecord, timings: Timings) -> timedelta:
    """How soon after its create a build there may end. Without enough builds to go by, at the next poll."""
    seen = memory.build_seconds
    if len(seen) < FEWEST:
        return timings.poll - timings.tick / 2
    # The fewer that we have seen and the more they differ, the further the next may fall below them.
    gap = (max(seen) - min(seen)) / (len(seen) - 1)
    margin = max(2 * gap, 0.05 * min(seen), timings.poll.total_seconds())
    return min(timedelta(seconds=max(min(seen) - margin, 0)), timings.build)
