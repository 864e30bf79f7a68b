"""What can happen to an attempt: it is opened, observed, given up and closed, and its calls fail."""

import string
from dataclasses import replace

from orchestrator.backends import kinds
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import meter, ownership
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Want
from orchestrator.model.candidate import Candidate
from orchestrator.model.failure import OUTAGES, Failure
from orchestrator.model.resource import Address, Condition, Observation


def new_address(snapshot: Snapshot, candidate: Candidate) -> Address:
    """Where a new attempt would go, under a name that has never been used."""
    suffix = "".join(snapshot.random.choices(string.ascii_lowercase + string.digits, k=6))
    return kinds.new_address(candidate, snapshot.tpu.request, f"{snapshot.tpu.request.name}-{suffix}")


def add(snapshot: Snapshot, candidate: Candidate, address: Address, job_id: str) -> AttemptRecord:
    attempt = AttemptRecord(
        **address._asdict(),
        id=snapshot.new_id("att"),
        tpu_id=snapshot.tpu.id,
        job_id=job_id,
        candidate=candidate,
        api=candidate.api,
        price=candidate.price,
        created_at=snapshot.now,
    )
    snapshot.attempts.append(attempt)
    return attempt


def where_and_what(snapshot: Snapshot, attempt: AttemptRecord) -> str:
    """Its zone, for a message, and its hardware too if the request has alternatives."""
    if not snapshot.tpu.request.alternatives:
        return attempt.zone
    candidate = attempt.candidate
    return f"{attempt.zone}, as a {candidate.accelerator_type} ({candidate.provisioning_model})"


def observe(snapshot: Snapshot, attempt: AttemptRecord, observation: Observation) -> list[Want]:
    """Takes in what a read found under the attempt's name. What is not ours counts as not there."""
    resource, wants = observation.resource, list[Want]()
    ours = resource if resource and ownership.is_ours(snapshot, attempt, resource) else None
    if ours:
        if not ours.uid and attempt.seen:  # these nodes are younger than the resource that they outlived
            ours = replace(ours, created_at=attempt.seen.created_at)
        elif ours.uid and not attempt.uid:
            attempt.unseen_creates = max(attempt.unseen_creates - 1, 0)
        if attempt.phase == Phase.LIVE and attempt.seen:
            was, now = attempt.seen.condition, ours.condition
            if was != now and Condition.READY in (was, now):
                attempt.disturbed_at = snapshot.now
        attempt.seen, attempt.uid = ours, ours.uid or attempt.uid
        wants += meter.set_billed_nodes(snapshot, attempt, ours.billed_nodes)
    if attempt.seen and observation.digest != attempt.digest:
        attempt.retry_at = None  # it has changed, so what failed before may work now
    if attempt.phase == Phase.LIVE or (ours and attempt.phase == Phase.WANTED):
        forget_failures(attempt)
        end_outage(snapshot)
    elif attempt.phase == Phase.WANTED and (attempt.operation_id or attempt.seen):
        end_outage(snapshot)  # its create got through, so only reads can have been failing
    attempt.missing = not ours
    attempt.digest = observation.digest
    attempt.revision += 1
    return wants


def give_up(
    snapshot: Snapshot, attempt: AttemptRecord, outcome: str, message: str | None = None
) -> list[Want]:
    """Marks the attempt for removal. It will never be the TPU's hardware again."""
    if attempt.phase == Phase.LIVE and attempt.missing and ownership.may_land_until(snapshot, attempt):
        snapshot.just_read = attempt.digest = None  # the last read may have passed over a twin
    attempt.phase, attempt.removing_since = Phase.REMOVING, snapshot.now
    attempt.outcome, attempt.message, attempt.retry_at = outcome, message, None
    forget_failures(attempt)
    return [Event("attempt.ended", f"{attempt.zone}: {message}")] if message else []


def close(snapshot: Snapshot, attempt: AttemptRecord) -> list[Want]:
    charges = meter.set_billed_nodes(snapshot, attempt, 0)
    attempt.phase, attempt.closed_at, attempt.removing_since = Phase.CLOSED, snapshot.now, None
    attempt.seen = None
    snapshot.stop_following(attempt)
    return [*charges]


def back_off(snapshot: Snapshot, attempt: AttemptRecord, failure: Failure) -> list[Want]:
    """Puts off the attempt's next call, for longer after each failure in a row."""
    attempt.failures += 1
    attempt.retry_at = snapshot.retry_time(attempt.failures)
    begin_outage(snapshot, attempt, failure)
    return note_failure(attempt, failure)


def note_failure(attempt: AttemptRecord, failure: Failure) -> list[Want]:
    """Keeps Google's words for the TPU's message, and puts them on its timeline unless they are a repeat."""
    is_new = failure.message != attempt.last_answer
    attempt.last_answer, attempt.last_cause = failure.message, failure.cause
    return [failure_event(attempt, failure)] if is_new else []


def failure_event(attempt: AttemptRecord, failure: Failure) -> Event:
    return Event("call.failed", f"{attempt.zone}: {failure.message}")


def forget_failures(attempt: AttemptRecord) -> None:
    attempt.failures, attempt.last_answer, attempt.last_cause = 0, None, None


def begin_outage(snapshot: Snapshot, attempt: AttemptRecord, failure: Failure) -> None:
    """Pauses the TPU's `max_wait`, if the failure means that Google cannot be asked at all."""
    tpu = snapshot.tpu
    if failure.cause in OUTAGES and attempt.phase == Phase.WANTED:
        tpu.outage, tpu.outage_since = failure.cause, tpu.outage_since or snapshot.now


def end_outage(snapshot: Snapshot) -> None:
    """Gives the TPU back the part of its wait in which Google could not be asked."""
    tpu = snapshot.tpu
    if tpu.outage_since and tpu.wait_until:
        tpu.wait_until += snapshot.now - tpu.outage_since
    tpu.outage = tpu.outage_since = None
