"""What each way of failing means for the search: whether, where and when to ask again."""

from collections.abc import Iterable
from dataclasses import replace

from orchestrator.backends.quotas import against_size
from orchestrator.db.tables.records import AttemptRecord, Setback
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import CapacityReport, Want
from orchestrator.model import hardware
from orchestrator.model.candidate import Candidate
from orchestrator.model.failure import OUTAGES, PASSING, Cause, Failure

_NOT_THE_QUEUES_FAULT = (*PASSING, Cause.NAME_TAKEN, Cause.STOCKOUT, Cause.UNREACHABLE)
_REFUSED_IN_ZONE = (Cause.NOT_IN_ZONE, Cause.REFUSED, Cause.NOT_FOUND)
_REFUSED_IN_REGION = (Cause.NOT_IN_REGION, Cause.REFUSED_IN_REGION)


def fail(snapshot: Snapshot, attempt: AttemptRecord, failure: Failure) -> list[Want]:
    """Gives up an attempt that will not deliver."""
    tpu, candidate = snapshot.tpu, attempt.candidate
    failure = against_size(failure, hardware.cores(candidate.accelerator_type) * tpu.request.slices)
    cause, message = failure.cause, failure.message
    wants = attempts.give_up(snapshot, attempt, cause, message)
    attempts.end_outage(snapshot)
    tpu.last_answer = f"{attempt.zone}: {message}"
    if cause == Cause.RATE_LIMIT:
        return wants  # placement slows down, and the zone is not to blame
    if candidate.queued and candidate.may_queue and cause not in _NOT_THE_QUEUES_FAULT:
        if cause == Cause.QUOTA:  # the queue is full for everybody, but only for now
            return [*wants, CapacityReport(attempt, Cause.QUEUE_REFUSED)]
        tpu.candidates = tuple(
            replace(each, may_queue=False) if each.rank == candidate.rank else each for each in tpu.candidates
        )
        return wants
    if cause == Cause.REJECTED:
        return wants + end(snapshot, Reason.REJECTED, f"Google refused it in {tpu.last_answer}")
    if cause in _REFUSED_IN_ZONE or cause in _REFUSED_IN_REGION:
        refused = _neighbours(snapshot, candidate) if cause in _REFUSED_IN_REGION else [candidate]
        rule_out(snapshot, refused, message)
        if cause in (Cause.NOT_IN_ZONE, Cause.NOT_IN_REGION):
            wants.append(CapacityReport(attempt, "refused", message))
        return wants

    tpu.failures += 1
    unexplained = cause in (Cause.TRANSIENT, Cause.NAME_TAKEN, *OUTAGES)
    if unexplained or candidate.queued:  # otherwise the capacity memory says when to ask again
        tpu.retry_at = snapshot.retry_time(tpu.failures)
    if cause == Cause.NAME_TAKEN or (unexplained and tpu.failures == 1):
        return wants  # once more in the same zone
    try_last(snapshot, candidate, message)
    if cause not in OUTAGES:  # Google's internal errors are often hidden stockouts
        wants.append(CapacityReport(attempt, Cause.STOCKOUT if unexplained else cause, message))
    return wants


def try_last(snapshot: Snapshot, candidate: Candidate, why: str) -> None:
    """Has the TPU ask for the candidate only after its others."""
    if not is_ruled_out(snapshot, candidate):
        setback = Setback(snapshot.now, why, final=False)
        snapshot.tpu.setbacks = snapshot.tpu.setbacks | {candidate.rank: setback}


def rule_out(snapshot: Snapshot, candidates: Iterable[Candidate], why: str) -> None:
    """Has the TPU not ask for these again, in this search."""
    final = {candidate.rank: Setback(snapshot.now, why, final=True) for candidate in candidates}
    snapshot.tpu.setbacks = snapshot.tpu.setbacks | final


def is_ruled_out(snapshot: Snapshot, candidate: Candidate) -> bool:
    setback = snapshot.tpu.setbacks.get(candidate.rank)
    return bool(setback and setback.final)


def _neighbours(snapshot: Snapshot, candidate: Candidate) -> list[Candidate]:
    """The TPU's candidates for the same hardware in the same region, on the same API."""
    region = hardware.region(candidate.zone)
    return [
        each
        for each in snapshot.tpu.candidates
        if each.api == candidate.api
        and hardware.region(each.zone) == region
        and each.pool._replace(zone=candidate.zone) == candidate.pool
    ]
