"""Removing what an attempt made. It is closed only when a get by name has found nothing."""

from dataclasses import dataclass
from functools import partial

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import attempts, ownership
from orchestrator.lifecycle.reads import Read, ReadOperation, track, was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Confirm, LookAgain, Wants
from orchestrator.model.failure import FORGOTTEN, Cause, Failure
from orchestrator.model.resource import Condition, OperationStatus, Resource
from tpuyard.models.tpus import JobState


@dataclass
class Delete(Call[OperationStatus]):
    job_id: str = ""

    @property
    def needs_confirmation(self) -> bool:
        return not (self.attempt.seen and self.attempt.seen.is_deleted_by_id(self.attempt.failures))

    def intend(self, snapshot: Snapshot) -> None:
        snapshot.stop_following(self.attempt)
        self.attempt.delete_sent_at = snapshot.now
        self.job_id = self.attempt.job_id  # a race's loser is removed as part of provisioning
        if job := snapshot.job("teardown"):
            job.state, job.tries, self.job_id = JobState.RUNNING, job.tries + 1, job.id

    def send(self, backend: Backend) -> OperationStatus:
        attempt = self.attempt
        assert attempt.seen
        return backend.delete(
            attempt.address, attempt.seen, attempt.failures, f"{attempt.id}/{attempt.revision}"
        )

    def answered(self, snapshot: Snapshot, answer: OperationStatus) -> Wants:
        self.attempt.operation_id = track(snapshot, self.attempt, self.job_id, "delete", answer)
        # The zone's observer usually sees it go first, which saves reading the operation.
        self.attempt.retry_at = None if answer.done else snapshot.now + 2 * snapshot.timings.poll
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        if failure.cause == Cause.NOT_FOUND and not self.attempt.failures:
            self.attempt.failures = 1  # somebody was quicker, so confirm that at once
            return []
        return attempts.back_off(snapshot, self.attempt, failure)


def remove(snapshot: Snapshot) -> Wants:
    """Deletes the resource of each attempt that was given up, and closes it once nothing is left."""
    for attempt in snapshot.in_phase(Phase.REMOVING):
        create = None if attempt.seen else snapshot.operation(attempt)
        if ownership.made_nothing(attempt):
            yield from attempts.close(snapshot, attempt)
        elif attempt.resource:
            yield from _delete(snapshot, attempt, attempt.resource)
        elif attempt.missing and create and not create.done:  # it may yet appear
            yield ReadOperation(attempt, create)
        else:
            yield Confirm(attempt, partial(_close, snapshot, attempt))


def _delete(snapshot: Snapshot, attempt: AttemptRecord, resource: Resource) -> Wants:
    waited = attempt.waits_for_build
    attempt.waits_for_build = resource.refuses_deletion and not resource.billed_nodes
    if attempt.waits_for_build:
        return  # the zone's observer sees the build end
    if waited:
        attempt.removing_since = snapshot.now
    operation = snapshot.operation(attempt)
    delete = operation if operation and operation.verb == "delete" else None
    if delete and delete.done:  # and yet it is still there
        attempt.operation_id = None
        if delete.failure and delete.failure != FORGOTTEN:
            yield from Delete(attempt).failed(snapshot, delete.failure)
        elif snapshot.just_read == attempt.id:
            attempt.retry_at = snapshot.retry_time(1)
        delete = None

    # A deletion that is under way gets its time, and is then sent again.
    since = max(moment for moment in (attempt.delete_sent_at, attempt.removing_since) if moment)
    leaving = resource.condition == Condition.LEAVING and resource.uid is not None
    if (leaving or delete) and snapshot.now < since + snapshot.timings.deletion:
        yield LookAgain(since + snapshot.timings.deletion)
        if delete and not leaving:
            yield ReadOperation(attempt, delete)
    else:
        yield Delete(attempt)


def _close(snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    """Closes an attempt for which a get has just found nothing, unless a create can still land."""
    landed_by = ownership.may_land_until(snapshot, attempt)
    if landed_by and not was_tried_since(attempt, landed_by):
        attempt.retry_at = landed_by  # the zone's observer brings it forward if the create lands
        return [Read(attempt)]
    return attempts.close(snapshot, attempt)
