"""The fields that follow from a TPU's attempts: its queue, when it is read, its claims and its meters."""

from datetime import datetime

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import commitment, meter
from orchestrator.lifecycle.claims import claims_of
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.resource import Condition
from orchestrator.model.wakeups import Queue


def update(snapshot: Snapshot) -> None:
    """Runs before every save, so no rule has to keep these fields in step."""
    tpu, open_attempts, seeking = snapshot.tpu, snapshot.open_attempts, snapshot.seeking
    tpu.queue = Queue.CREATES if seeking else Queue.URGENT
    for attempt in open_attempts:
        attempt.watch_from = None if tpu.held else _watch_from(snapshot, attempt)
    if live := snapshot.live:
        tpu.admitted, tpu.got = (live.candidate.rank,), live.candidate.rank
        if tpu.request.on_preemption == "delete":  # its other candidates can no longer cost anything
            tpu.budgeted_hourly = commitment.dearest(tpu, [live.candidate])
    elif seeking:
        tpu.got = None
    tpu.claims = claims_of(snapshot)
    tpu.meters, tpu.commitment = tuple(filter(None, map(meter.of, open_attempts))), commitment.of(snapshot)
    tpu.hedging = any(each.candidate.rank not in tpu.admitted for each in snapshot.in_phase(Phase.WANTED))


def _watch_from(snapshot: Snapshot, attempt: AttemptRecord) -> datetime | None:
    """From when the attempt is read at every poll. None while no change is expected."""
    condition = attempt.resource.condition if attempt.resource else None
    if attempt.phase == Phase.REMOVING:
        return LONG_AGO
    if condition and condition.is_waiting:
        return LONG_AGO if snapshot.now < attempt.created_at + snapshot.timings.queue_settling else None
    if attempt.phase == Phase.LIVE:
        return None if condition and condition.is_steady and not snapshot.open_jobs else LONG_AGO
    going_well = condition in (None, Condition.BUSY) and not (attempt.missing or attempt.failures)
    return attempt.expected_at if going_well and attempt.expected_at else LONG_AGO
