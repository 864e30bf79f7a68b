"""The two reads that all rules use: of an attempt's resource, and of an operation."""

from dataclasses import dataclass, field
from datetime import datetime

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, OperationRecord
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Wants
from orchestrator.model.failure import Failure
from orchestrator.model.resource import Observation, OperationStatus


@dataclass
class Read(Call[Observation]):
    """A get by name. Its answer may be as old as its start."""

    began_at: datetime = field(init=False, compare=False, repr=False)
    digest_before: str | None = field(init=False, compare=False, repr=False)

    def intend(self, snapshot: Snapshot) -> None:
        self.began_at, self.digest_before = snapshot.now, self.attempt.digest

    def send(self, backend: Backend) -> Observation:
        return backend.get(self.attempt.address)

    def answered(self, snapshot: Snapshot, answer: Observation) -> Wants:
        if self.attempt.digest not in (self.digest_before, answer.digest):
            return []  # the zone's observer has seen something else meanwhile, so the rules must ask again
        wants = attempts.observe(snapshot, self.attempt, answer)
        self.attempt.read_at, self.attempt.retry_at = self._began(snapshot), None
        snapshot.just_read, snapshot.google_time = self.attempt.id, answer.google_time
        return wants

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        self.attempt.read_at = self._began(snapshot)
        return attempts.back_off(snapshot, self.attempt, failure)

    def _began(self, snapshot: Snapshot) -> datetime | None:
        """None if the clock has stepped back since, or the read would pass for a later one."""
        return self.began_at if self.began_at <= snapshot.now else None


class LastRead(Read):
    """One look before a deadline takes effect. It does not wait out a backoff, so the deadline holds."""

    waits_out_backoff = False


def was_tried_since(attempt: AttemptRecord, moment: datetime) -> bool:
    """Whether a read of the attempt has begun since then, even one that failed."""
    return attempt.read_at is not None and attempt.read_at >= moment


@dataclass
class ReadOperation(Call[OperationStatus]):
    operation: OperationRecord

    def send(self, backend: Backend) -> OperationStatus:
        return backend.operation(self.operation.name)

    def answered(self, snapshot: Snapshot, answer: OperationStatus) -> Wants:
        if operation := snapshot.operations.get(self.operation.id):
            operation.reads += 1
            update_operation(operation, answer)
            if not operation.done:
                self.attempt.retry_at = snapshot.retry_time(operation.reads, snapshot.timings.rest_poll)
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        return attempts.back_off(snapshot, self.attempt, failure)


def track(snapshot: Snapshot, attempt: AttemptRecord, job_id: str, verb: str, status: OperationStatus) -> str:
    """Gives an operation its row, and returns the row's id."""
    operation = OperationRecord(
        id=snapshot.new_id("op"),
        job_id=job_id,
        tpu_id=snapshot.tpu.id,
        api=attempt.api,
        name=status.name,
        verb=verb,
        created_at=snapshot.now,
        # Even if no rule ever needs it, it is read from then on until it is done.
        due_at=snapshot.now + snapshot.timings.stuck_deletion,
    )
    update_operation(operation, status)
    snapshot.operations[operation.id] = operation
    return operation.id


def update_operation(operation: OperationRecord, status: OperationStatus) -> None:
    if status.done:
        operation.done, operation.due_at = True, None
        operation.failure, operation.made = status.failure, status.made
