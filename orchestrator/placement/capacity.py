"""The capacity memory: what we last saw of each pool, and so how many requests may try it now."""

from collections.abc import Collection
from datetime import datetime, timedelta
from random import Random
from typing import Any

from sqlalchemy import Connection

from orchestrator.db.changes import fetch
from orchestrator.db.tables.placement import CapacityRecord, capacity
from orchestrator.lifecycle.wants import CapacityReport
from orchestrator.model.candidate import Supply
from orchestrator.model.clock import backoff
from orchestrator.model.failure import Cause
from orchestrator.model.timings import Timings

UNKNOWN = "unknown"
# The longest time from one probe to the next, in poll intervals. One probe serves everybody who waits.
PROBE_PAUSES = {Cause.STOCKOUT: 4, Cause.QUOTA: 15, Cause.UNREACHABLE: 15}
# At most so many requests enter a queue that we know nothing of. The others wait to see how they fare.
SCOUTS = 4


def known(connection: Connection, projects: Collection[str]) -> dict[Supply, CapacityRecord]:
    """The supplies of these projects that have given some answer."""
    query = capacity.select().where(capacity.c.status != UNKNOWN, capacity.c.project.in_(projects))
    return {memory.supply: memory for memory in fetch(connection, CapacityRecord, query)}


def last_seen(memory: CapacityRecord | None, now: datetime, timings: Timings) -> dict[str, Any]:
    """The fields in which a plan and the availability tell of a pool's last answer."""
    return {
        "status": memory.status if memory else None,
        "last_answer": memory.message if memory else None,
        "seen_at": memory.seen_at if memory else None,
        "avoided": bool(memory and is_out(memory, now, timings)),
    }


def is_out(memory: CapacityRecord, now: datetime, timings: Timings) -> bool:
    """Whether the pool has lately said no. That fades, so that a zone wins its place back."""
    return memory.status in PROBE_PAUSES and now - memory.seen_at < timings.capacity_memory


def is_promising(memory: CapacityRecord, now: datetime, timings: Timings) -> bool:
    return memory.status == "available" and now - memory.seen_at < timings.capacity_memory


def is_being_scouted(memory: CapacityRecord, now: datetime) -> bool:
    return memory.scouts >= SCOUTS and now < memory.retry_at


def takes_queued(memory: CapacityRecord, now: datetime) -> bool:
    """Whether the pool's queue has not lately refused one of ours, as it does when its quota is used up."""
    return not memory.queue_refused_until or memory.queue_refused_until <= now


def start_queued(memory: CapacityRecord, now: datetime, timings: Timings) -> None:
    memory.queued_at = now
    if not (is_out(memory, now, timings) or is_promising(memory, now, timings)):
        memory.scouts, memory.retry_at = memory.scouts + 1, now + timings.queue_settling


def start_probe(memory: CapacityRecord, now: datetime, timings: Timings, random: Random) -> datetime:
    """Keeps the next probe waiting a little. Returns the time by which the pool would have said no again."""
    longest = PROBE_PAUSES[Cause(memory.status)] * timings.poll
    memory.retry_at = now + backoff(memory.failed_probes + 1, timings.poll, longest, random)
    slowest = timedelta(seconds=memory.answer_seconds)
    if slowest > timings.refusal + 3 * timings.poll:  # here a create's age proves nothing
        return now + timings.build_grace
    return now + max(slowest, timings.refusal) + timings.poll


def learn(memory: CapacityRecord, report: CapacityReport, now: datetime, timings: Timings) -> None:
    attempt, memory.scouts = report.attempt, 0
    if report.status == Cause.QUEUE_REFUSED:
        memory.queue_refused_until = now + timings.queue_refusal
        return
    # A create meets the capacity of the moment at which it is sent, and a queue shows that of now.
    asked_at = (attempt.admitted_at or now) if attempt.candidate.queued else attempt.created_at
    if report.status in PROBE_PAUSES and not attempt.candidate.queued:
        took = min(now - attempt.created_at, timings.slowest_refusal).total_seconds()
        memory.answer_seconds = max(took, 0.9 * memory.answer_seconds)
    if asked_at < memory.asked_at:
        if memory.status == report.status:
            memory.seen_at = now
        return
    if not is_out(memory, now, timings) or report.status not in PROBE_PAUSES:
        memory.retry_at, memory.failed_probes = now, 0
    memory.status, memory.message = report.status, report.message
    memory.asked_at, memory.seen_at = asked_at, now
    if report.status in PROBE_PAUSES:
        memory.failed_probes += 1
        memory.retry_at = max(memory.retry_at, asked_at + timings.poll)
