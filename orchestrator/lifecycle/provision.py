"""Following each attempt until it is ready, or until it is clear that it never will be."""

from dataclasses import replace
from datetime import timedelta

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import attempts, loss, setbacks, unanswered
from orchestrator.lifecycle.create import max_wait
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.reads import ReadOperation
from orchestrator.lifecycle.search import leader, untouched_candidates
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import CapacityReport, Confirm, Event, LookAgain, Wants
from orchestrator.model.failure import FORGOTTEN, Cause, Failure
from orchestrator.model.resource import Condition, Resource
from tpuyard.models.fields import format_duration
from tpuyard.models.tpus import JobState

FIRST_STAY_IN_QUEUE = timedelta(minutes=10)


def follow(snapshot: Snapshot) -> Wants:
    wanted = snapshot.in_phase(Phase.WANTED)
    for attempt in wanted:
        condition = attempt.resource and attempt.resource.condition
        if condition == Condition.READY:
            yield from win(snapshot, attempt)
            return
        if condition == Condition.BUSY and attempt.candidate.queued and not attempt.admitted_at:
            attempt.admitted_at = snapshot.now
            yield CapacityReport(attempt, "available")
    for attempt in wanted:
        if snapshot.tpu.ending:
            return
        if attempt.resource:
            yield from _follow_resource(snapshot, attempt, attempt.resource)
        elif attempt.operation_id or attempt.seen:
            yield from _explain_absence(snapshot, attempt)
        elif not snapshot.call_under_way:
            yield from unanswered.resolve(snapshot, attempt)


def win(snapshot: Snapshot, winner: AttemptRecord) -> Wants:
    """Makes the attempt the TPU's hardware."""
    tpu, now = snapshot.tpu, snapshot.now
    winner.phase, winner.ready_at = Phase.LIVE, now
    attempts.forget_failures(winner)
    snapshot.stop_following(winner)
    for loser in snapshot.in_phase(Phase.WANTED):
        yield from attempts.give_up(snapshot, loser, "lost_race", f"{winner.zone} was ready first.")
    if not tpu.ready_at:
        tpu.ready_at = now
        tpu.expires_at = now + timedelta(seconds=tpu.ttl_seconds) if tpu.ttl_seconds else None
    tpu.failures, tpu.last_answer, tpu.admitted = 0, None, (winner.candidate.rank,)
    # A replacement may ask for every candidate again, but those that failed this time go last.
    tpu.setbacks = {
        rank: replace(setback, final=False)
        for rank, setback in tpu.setbacks.items()
        if rank != winner.candidate.rank
    }
    if job := snapshot.job("provision"):
        snapshot.finish_job(job, JobState.SUCCEEDED)
    yield CapacityReport(winner, "available")
    yield Event("tpu.ready", f"Ready in {attempts.where_and_what(snapshot, winner)}.")


def _follow_resource(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> Wants:
    create = snapshot.operation(attempt)
    failure = resource.failure or _failure_of(snapshot, attempt)
    if resource.deleted_outside:
        if create and not create.done:  # Google also deletes a node that it failed to build
            yield ReadOperation(attempt, create)
        else:
            yield Confirm(attempt, lambda: _vanished(snapshot, attempt, failure))
    elif resource.condition == Condition.DYING:
        pass  # Google gives the reason once it is dead
    elif failure or resource.condition in (Condition.DEAD, Condition.DOWN, Condition.STOPPED):
        yield Confirm(attempt, lambda: _died(snapshot, attempt, resource))
    elif resource.condition.is_waiting:
        yield from _wait_in_queue(snapshot, attempt, resource)
    elif attempt.probe_until and snapshot.now < attempt.probe_until:
        yield LookAgain(attempt.probe_until)
    elif attempt.probe_until:
        attempt.probe_until = None
        yield CapacityReport(attempt, "available")


def _died(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> Wants:
    if unanswered.lost_every_answer(snapshot):  # we left it half made, so the next attempt waits anew
        snapshot.tpu.wait_until = None
    return setbacks.fail(snapshot, attempt, _cause_of_death(snapshot, attempt, resource))


def _cause_of_death(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> Failure:
    failure = resource.failure
    # Google does not say with which code a wait in its queue runs out, so that can look like any failure.
    if failure and failure.cause in (Cause.REFUSED, Cause.NOT_FOUND, Cause.UNAVAILABLE):
        wait_is_over = not attempt.wait_until or attempt.wait_until <= snapshot.now
        if wait_is_over and not attempt.admitted_at:
            return Failure(Cause.STOCKOUT, failure.message)
    died = Failure(Cause.TRANSIENT, f"It turned {resource.state} before it was ready.")
    return failure or _failure_of(snapshot, attempt) or died


def _explain_absence(snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    """Google accepted the create, and we see nothing: not yet, or not any more."""
    create = snapshot.operation(attempt)
    if not create or create.done:
        yield Confirm(attempt, lambda: _vanished(snapshot, attempt, _failure_of(snapshot, attempt)))
    elif attempt.missing:
        yield ReadOperation(attempt, create)


def _vanished(snapshot: Snapshot, attempt: AttemptRecord, failure: Failure | None) -> Wants:
    create = snapshot.operation(attempt)
    was_made = not failure and (attempt.candidate.queued or (create and not create.failure))
    # A delete also makes a running create fail, and then only its operation tells that from a failed build.
    by_person = loss.by_person(attempt) if was_made else attempt.deleted_by_person
    words = f"It vanished before it was ready. {loss.PRESUMED if was_made and by_person is False else ''}"
    failure = failure or Failure(Cause.TRANSIENT, words.strip())
    in_a_race = len(snapshot.in_phase(Phase.WANTED)) > 1
    if by_person is False or failure.cause != Cause.TRANSIENT or not attempt.seen or in_a_race:
        return setbacks.fail(snapshot, attempt, failure)
    if by_person:
        message = "Somebody deleted it outside tpuyard before it was ready."
        return end(snapshot, Reason.DELETED_OUTSIDE, message)
    return [loss.FindDelete(attempt)]


def _wait_in_queue(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> Wants:
    """Leaves Google's queue when a rival is being built, or when another zone's queue deserves a try."""
    tpu, now = snapshot.tpu, snapshot.now
    if now < (settled_at := attempt.created_at + snapshot.timings.queue_settling):
        yield LookAgain(settled_at)  # from then on it is read less often
    if resource.condition == Condition.QUEUED and not attempt.queued_at:
        attempt.queued_at = now
        yield CapacityReport(attempt, Cause.STOCKOUT, "Requests are waiting in Google's queue.")
    if ahead := leader(snapshot):
        if resource.condition == Condition.QUEUED:  # until it has reached the queue, it may be built at once
            message = f"{ahead.zone} found capacity first."
            yield Confirm(attempt, lambda: attempts.give_up(snapshot, attempt, "lost_race", message))
    elif len(snapshot.in_phase(Phase.WANTED)) >= tpu.most_attempts and untouched_candidates(snapshot):
        # Leaving a queue loses our place in it, so each round through the candidates stays twice as long.
        rounds = min(tpu.failures // len(tpu.candidates), 16)
        stay = min(FIRST_STAY_IN_QUEUE * 2**rounds, max_wait(tpu.request) / (len(tpu.candidates) + 1))
        if now < attempt.created_at + stay:
            yield LookAgain(attempt.created_at + stay)
        else:
            yield Confirm(attempt, lambda: _leave_queue(snapshot, attempt, stay))


def _leave_queue(snapshot: Snapshot, attempt: AttemptRecord, stay: timedelta) -> Wants:
    message = f"Still waiting in Google's queue after {format_duration(stay)}."
    yield from attempts.give_up(snapshot, attempt, Cause.STOCKOUT, message)
    setbacks.try_last(snapshot, attempt.candidate, message)
    snapshot.tpu.failures += 1
    yield CapacityReport(attempt, Cause.STOCKOUT, message)


def _failure_of(snapshot: Snapshot, attempt: AttemptRecord) -> Failure | None:
    """Why the create's operation failed. That Google has forgotten the operation is no reason."""
    create = snapshot.operation(attempt)
    failure = create.failure if create else None
    return failure if failure and failure != FORGOTTEN else None
