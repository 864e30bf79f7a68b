"""Where a search for hardware stands: its clock, the candidates that are left, and the attempt ahead."""

from datetime import datetime, timedelta

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import setbacks
from orchestrator.lifecycle.create import max_wait
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain
from orchestrator.model.candidate import Candidate
from orchestrator.model.resource import Condition


def usable_candidates(snapshot: Snapshot) -> list[Candidate]:
    return [each for each in snapshot.tpu.candidates if not setbacks.is_ruled_out(snapshot, each)]


def untouched_candidates(snapshot: Snapshot) -> list[Candidate]:
    """Those that we could ask for now, and have no open attempt of."""
    occupied = {attempt.candidate.rank for attempt in snapshot.open_attempts}
    return [
        each for each in usable_candidates(snapshot) if each.rank not in occupied and is_due(snapshot, each)
    ]


def is_due(snapshot: Snapshot, candidate: Candidate) -> bool:
    """Whether the search has lasted as long as the candidate's `after` asks."""
    return not candidate.after_seconds or due_at(snapshot, candidate) <= snapshot.now


def due_at(snapshot: Snapshot, candidate: Candidate) -> datetime:
    tpu = snapshot.tpu
    began = tpu.wait_until - max_wait(tpu.request) if tpu.wait_until else snapshot.now
    return began + timedelta(seconds=candidate.after_seconds)


def start_waiting(snapshot: Snapshot) -> LookAgain:
    """Starts the clock of `max_wait`, unless it runs already."""
    tpu = snapshot.tpu
    if not tpu.wait_until:
        tpu.wait_until = snapshot.now + max_wait(tpu.request)
        if not tpu.warned:  # a replacement's owner is still owed the downtime since their warning
            snapshot.take_downtime()
    if snapshot.now < tpu.wait_until:
        return LookAgain(tpu.wait_until)
    return LookAgain(snapshot.now + snapshot.timings.longest_retry)


def is_building(attempt: AttemptRecord) -> bool:
    if attempt.resource:
        return not attempt.resource.condition.is_waiting
    return not attempt.candidate.queued and bool(attempt.operation_id) and not attempt.missing


def leader(snapshot: Snapshot) -> AttemptRecord | None:
    """The one of several attempts that has left Google's queue to be built, unless that is taking too long.

    While there is one, another would only take capacity from somebody else, and bill until it can be deleted.
    """
    for attempt in snapshot.in_phase(Phase.WANTED) if snapshot.tpu.most_attempts > 1 else ():
        building = attempt.resource and attempt.resource.condition == Condition.BUSY
        if building and attempt.admitted_at and snapshot.now < lead_ends_at(snapshot, attempt):
            return attempt
    return None


def lead_ends_at(snapshot: Snapshot, attempt: AttemptRecord) -> datetime:
    return (attempt.admitted_at or snapshot.now) + snapshot.timings.build
