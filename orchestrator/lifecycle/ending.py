"""The one way to a teardown job, and the moment at which a TPU has ended."""

from enum import StrEnum

from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import Phase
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
    REJECTED = "rejected"
    UNAUTHENTICATED = "unauthenticated"
    GOOGLE_UNAVAILABLE = "google_unavailable"
    NEVER_READY = "never_ready"
    COMMAND_FAILED = "command_failed"
    RELEASED = "released"


_FAILURES = {
    Reason.NO_CAPACITY,
    Reason.REJECTED,
    Reason.UNAUTHENTICATED,
    Reason.GOOGLE_UNAVAILABLE,
    Reason.NEVER_READY,
    Reason.COMMAND_FAILED,
}
_TIMEOUTS = {Reason.EXPIRED, Reason.ABANDONED, Reason.IDLE}


def end(s: Snapshot, reason: Reason, message: str, actor: object = "tpuyard") -> None:
    """Starts the teardown. There is no way back, and the first reason stands."""
    if s.tpu.ending:
        return
    if s.tpu.command_failed_at and reason in _TIMEOUTS:
        reason, message = Reason.COMMAND_FAILED, f"The command failed. {message}"
    s.tpu.ending, s.tpu.ending_message = reason, message
    s.tpu.line = s.tpu.line_zones = None
    for job in s.open_jobs:
        failed = job.kind == "provision" and reason in _FAILURES
        s.finish_job(job, JobState.FAILED if failed else JobState.CANCELLED, message)
    for attempt in s.in_phase(Phase.WANTED, Phase.LIVE):
        attempts.let_go(s, attempt, reason)
    s.add_job("teardown")
    s.record("tpu.deleting", message, actor)


def finish(s: Snapshot) -> None:
    """Ends the TPU once nothing is left of it."""
    tpu = s.tpu
    if tpu.ending and not tpu.ended_at and not s.open_attempts:
        tpu.state = State.FAILED if tpu.ending in _FAILURES else State.DELETED
        tpu.reason, tpu.message, tpu.ended_at = tpu.ending, tpu.ending_message or "", s.now
        for job in s.open_jobs:
            s.finish_job(job, JobState.SUCCEEDED)
        s.record(f"tpu.{tpu.state}", tpu.message)


def release(s: Snapshot, actor: object) -> None:
    """Ends the TPU and leaves its hardware alone."""
    tpu = s.tpu
    message = f"Released by {actor}. Whatever is left of it is no longer managed."
    for attempt in s.open_attempts:
        attempt.outcome = Reason.RELEASED
        attempts.close(s, attempt)
    for job in s.open_jobs:
        s.finish_job(job, JobState.CANCELLED, message)
    if not tpu.ended_at:
        tpu.state, tpu.message, tpu.ended_at = State.RELEASED, message, s.now
        tpu.reason = tpu.ending = Reason.RELEASED
    tpu.line = tpu.line_zones = tpu.due_at = None
    s.record("tpu.released", message, actor)
