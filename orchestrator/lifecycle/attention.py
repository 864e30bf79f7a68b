"""What a TPU needs from the service: its queue, how closely its attempts are watched, and its chips."""

from collections.abc import Sequence
from datetime import datetime

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.candidate import Candidate
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.resource import Condition
from orchestrator.model.wakeups import Queue
from tpuyard.models.request import TpuRequest


def update(snapshot: Snapshot) -> None:
    tpu, open_attempts, seeking = snapshot.tpu, snapshot.open_attempts, snapshot.seeking
    tpu.queue = Queue.CREATES if seeking else Queue.URGENT
    for attempt in open_attempts:
        attempt.watch_from = None if tpu.held else _watch_from(snapshot, attempt)
    may_race_again = not tpu.ending and (seeking or tpu.request.on_preemption != "delete")
    held = tpu.request.slices * sum(attempt.candidate.chips for attempt in open_attempts)
    tpu.chips_held = max(held, chips_to_admit(tpu.request, tpu.candidates) if may_race_again else 0)


def chips_to_admit(request: TpuRequest, candidates: Sequence[Candidate]) -> int:
    """The most chips that the request's attempts can hold at once."""
    largest = sorted((candidate.chips for candidate in candidates), reverse=True)
    return request.slices * sum(largest[: request.race])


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
