"""What can happen to an attempt: it is seen, it is let go, it is closed."""

from dataclasses import replace

from orchestrator import hardware
from orchestrator.cloud.errors import OUTAGES, Failure
from orchestrator.cloud.values import Sighting
from orchestrator.cost import meter
from orchestrator.lifecycle import ownership
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, ChargeRecord, Phase


def see(s: Snapshot, attempt: AttemptRecord, sighting: Sighting) -> None:
    """Takes in what a read found under the attempt's name. What is not ours counts as not there."""
    resource = sighting.resource
    ours = resource if resource and ownership.is_ours(s, attempt, resource) else None
    if ours:
        if not ours.uid and attempt.seen:  # its nodes are younger than the queued resource that they outlived
            ours = replace(ours, created_at=attempt.seen.created_at)
        elif ours.uid and not attempt.uid:
            attempt.unseen = max(attempt.unseen - 1, 0)
        attempt.seen, attempt.uid = ours, ours.uid or attempt.uid
        _set_meter(s, attempt, ours.billed_nodes)
    if attempt.seen and sighting.digest != attempt.digest:
        attempt.retry_at = None  # it has changed, so what failed before may work now
    if attempt.phase == Phase.LIVE or (ours and attempt.phase == Phase.WANTED):
        forget_failures(attempt)
        end_outage(s)
    attempt.missing = not ours
    attempt.digest = sighting.digest
    attempt.revision += 1


def note_failure(s: Snapshot, attempt: AttemptRecord, failure: Failure) -> None:
    """Keeps Google's words for the TPU's message, and puts them on its timeline unless they are a repeat."""
    if failure.message != attempt.last_answer:
        s.record("call.failed", f"{attempt.zone}: {failure.message}")
    attempt.last_answer, attempt.last_cause = failure.message, failure.cause


def forget_failures(attempt: AttemptRecord) -> None:
    attempt.failures, attempt.last_answer, attempt.last_cause = 0, None, None


def begin_outage(s: Snapshot, attempt: AttemptRecord, failure: Failure) -> None:
    """Stops the clock of the TPU's `max_wait`, if the failure means that Google cannot be asked at all."""
    if failure.cause in OUTAGES and attempt.phase == Phase.WANTED:
        s.tpu.outage, s.tpu.outage_since = failure.cause, s.tpu.outage_since or s.now


def end_outage(s: Snapshot) -> None:
    tpu = s.tpu
    if tpu.outage_since and tpu.wait_until:
        tpu.wait_until += s.now - tpu.outage_since
    tpu.outage = tpu.outage_since = None


def let_go(s: Snapshot, attempt: AttemptRecord, outcome: str, message: str | None = None) -> None:
    """From here on the attempt is never the TPU's hardware, and whatever it made is removed."""
    if attempt.phase == Phase.LIVE and attempt.missing and ownership.may_land_until(s, attempt):
        s.fresh = attempt.digest = None  # the last read may have passed over a twin
    attempt.phase, attempt.removing_since = Phase.REMOVING, s.now
    attempt.outcome, attempt.message = outcome, message
    attempt.retry_at = None
    forget_failures(attempt)
    if message:
        s.record("attempt.ended", f"{attempt.zone}: {message}")


def close(s: Snapshot, attempt: AttemptRecord) -> None:
    _set_meter(s, attempt, 0)
    attempt.phase, attempt.closed_at, attempt.removing_since = Phase.CLOSED, s.now, None
    attempt.seen = None
    s.stop_following(attempt)


def charge_so_far(s: Snapshot) -> None:
    """Books what the TPU has cost up to now, under the labels that it has now."""
    for attempt in s.open_attempts:
        _restart_meter(s, attempt, attempt.billed_nodes)


def _set_meter(s: Snapshot, attempt: AttemptRecord, billed_nodes: int) -> None:
    if billed_nodes != attempt.billed_nodes:
        _restart_meter(s, attempt, billed_nodes)


def _restart_meter(s: Snapshot, attempt: AttemptRecord, billed_nodes: int) -> None:
    if attempt.billed_since:
        amount = meter.running(attempt, s.now)
        attempt.cost = meter.total([attempt.cost, amount])
        s.tpu.cost = meter.total([s.tpu.cost, amount])
        charge = ChargeRecord(
            id=s.new_id("chg"),
            owner=s.tpu.owner,
            labels=s.tpu.request.labels,
            started_at=attempt.billed_since,
            ended_at=max(s.now, attempt.billed_since),
            chips=attempt.billed_nodes * hardware.chips(s.tpu.request.accelerator_type),
            hourly=meter.hourly(attempt),
        )
        s.added.append(charge)
    attempt.billed_nodes, attempt.billed_since = billed_nodes, s.now if billed_nodes else None
