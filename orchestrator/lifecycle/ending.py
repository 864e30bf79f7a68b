"""The one way to a teardown job, and the moment at which a TPU has ended."""

from enum import StrEnum

from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Want, Wants
from tpuyard.models.tpus import JobState, State


class Reason(StrEnum):
    REQUESTED = "requested"
    EXPIRED = "expired"
    ABANDONED = "abandoned"
    IDLE = "idle"
    FINISHED = "finished"
    PREEMPTED = "preempted"
    CLEANUP_RULE = "cleanup_rule"
    DELETED_OUTSIDE = "deleted_outside"
    NO_CAPACITY = "no_capacity"
    LIMIT = "limit"
    REJECTED = "rejected"
    UNAUTHENTICATED = "unauthenticated"
    GOOGLE_UNAVAILABLE = "google_unavailable"
    NEVER_READY = "never_ready"
    COMMAND_FAILED = "command_failed"
    RELEASED = "released"


_FAILURES = {
    Reason.NO_CAPACITY,
    Reason.LIMIT,
    Reason.REJECTED,
    Reason.UNAUTHENTICATED,
    Reason.GOOGLE_UNAVAILABLE,
    Reason.NEVER_READY,
    Reason.COMMAND_FAILED,
}
_TIMEOUTS = {Reason.EXPIRED, Reason.ABANDONED, Reason.IDLE}


def end(snapshot: Snapshot, reason: Reason, message: str, actor: object = "tpuyard") -> list[Want]:
    """Starts the teardown. There is no way back, and the first reason stands."""
    tpu = snapshot.tpu
    if tpu.ending:
        return []
    if tpu.stay and tpu.stay.failed and reason in _TIMEOUTS:
        reason, message = Reason.COMMAND_FAILED, f"The command failed. {message}"
    tpu.ending, tpu.ending_message, tpu.waits = reason, message, ()
    for job in snapshot.open_jobs:
        failed = job.kind == "provision" and reason in _FAILURES
        snapshot.finish_job(job, JobState.FAILED if failed else JobState.CANCELLED, message)
    for attempt in snapshot.in_phase(Phase.WANTED, Phase.LIVE):
        attempts.give_up(snapshot, attempt, reason)
    snapshot.add_job("teardown")
    return [Event("tpu.deleting", message, actor)]


def finish(snapshot: Snapshot) -> Wants:
    """Ends the TPU once nothing is left of it."""
    tpu = snapshot.tpu
    if tpu.ending and not tpu.ended_at and not snapshot.open_attempts:
        tpu.state = State.FAILED if tpu.ending in _FAILURES else State.DELETED
        tpu.reason, tpu.message, tpu.ended_at = tpu.ending, tpu.ending_message or "", snapshot.now
        for job in snapshot.open_jobs:
            snapshot.finish_job(job, JobState.SUCCEEDED)
        yield Event(f"tpu.{tpu.state}", tpu.message)


def release(snapshot: Snapshot, actor: object) -> list[Want]:
    """Ends the TPU and leaves its hardware alone."""
    tpu, wants = snapshot.tpu, list[Want]()
    message = f"Released by {actor}. Whatever is left of it is no longer managed."
    for attempt in snapshot.open_attempts:
        attempt.outcome = Reason.RELEASED
        wants += attempts.close(snapshot, attempt)
    for job in snapshot.open_jobs:
        snapshot.finish_job(job, JobState.CANCELLED, message)
    if not tpu.ended_at:
        tpu.state, tpu.message, tpu.ended_at = State.RELEASED, message, snapshot.now
        tpu.reason = tpu.ending = Reason.RELEASED
    tpu.waits, tpu.due_at = (), None
    return [*wants, Event("tpu.released", message, actor)]
