"""The capacity memory: what we last saw of each pool. While one is out, one request at a time probes it."""

from datetime import datetime, timedelta
from random import Random

from orchestrator.db.tables.placement import CapacityRecord
from orchestrator.lifecycle.wants import CapacityReport
from orchestrator.model.clock import backoff
from orchestrator.model.failure import Cause
from orchestrator.model.timings import Timings

# The longest time from one probe to the next, in poll intervals. One probe serves everybody who waits.
PROBE_PAUSES = {Cause.STOCKOUT: 4, Cause.QUOTA: 15, Cause.UNREACHABLE: 15}


def is_out(memory: CapacityRecord, now: datetime, timings: Timings) -> bool:
    """Whether the pool has lately said no. That fades, so that a zone wins its place back."""
    return memory.status in PROBE_PAUSES and now - memory.seen_at < timings.capacity_memory


def is_promising(memory: CapacityRecord, now: datetime, timings: Timings) -> bool:
    return memory.status == "available" and now - memory.seen_at < timings.capacity_memory


def start_probe(memory: CapacityRecord, now: datetime, timings: Timings) -> datetime:
    """Keeps the others waiting. Returns the time by which the pool would have said no again."""
    refused_by = now + max(timedelta(seconds=memory.answer_seconds), timings.refusal) + timings.poll
    memory.asked_at, memory.retry_at = now, refused_by + timings.wakeup_retry
    return refused_by


def learn(
    memory: CapacityRecord, report: CapacityReport, now: datetime, timings: Timings, random: Random
) -> None:
    attempt = report.attempt
    if attempt.created_at < memory.asked_at:
        return
    memory.status, memory.message = report.status, report.message
    memory.asked_at, memory.seen_at, memory.retry_at = attempt.created_at, now, now
    if report.status not in PROBE_PAUSES:
        memory.failed_probes = 0
        return
    memory.failed_probes = memory.failed_probes + 1 if attempt.probe_until else 1
    pause = backoff(
        memory.failed_probes, timings.poll, PROBE_PAUSES[Cause(report.status)] * timings.poll, random
    )
    memory.retry_at = max(now, attempt.created_at + pause)
    # Neither a long stay in a queue nor our own downtime says how quickly a zone answers.
    took = min(now - attempt.created_at, 2.5 * timings.refusal).total_seconds()
    memory.answer_seconds = max(took, 0.9 * memory.answer_seconds)
