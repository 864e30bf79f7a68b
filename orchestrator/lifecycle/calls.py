"""The calls to Google that the rules can ask for, and the two reads that all of them use."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from orchestrator.cloud.errors import Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import Progress, Sighting
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, OperationRecord

Answer = TypeVar("Answer")


@dataclass
class Call(ABC, Generic[Answer]):
    """`intend` is committed before `send`. Then `answered` or `failed` edits a newly read snapshot."""

    attempt: AttemptRecord

    def intend(self, s: Snapshot) -> None:
        """A read has no intent to store."""

    @abstractmethod
    def send(self, gateway: Gateway) -> Answer: ...

    @abstractmethod
    def answered(self, s: Snapshot, answer: Answer) -> None: ...

    def failed(self, s: Snapshot, failure: Failure) -> None:
        """Reads and deletes never give up."""
        self.attempt.failures += 1
        attempts.note_failure(s, self.attempt, failure)
        attempts.begin_outage(s, self.attempt, failure)
        self.attempt.retry_at = s.retry_time(self.attempt.failures)


@dataclass
class Place:
    """A wish for one more attempt. Which zone, and when, depends on what others have seen."""

    zones: list[str]


Step = Call[Any] | Place
Steps = Iterator[Step]


@dataclass
class Read(Call[Sighting]):
    """Its answer may be as old as its start."""

    began_at: datetime = field(init=False)
    known: str | None = field(init=False)

    def intend(self, s: Snapshot) -> None:
        self.began_at, self.known = s.now, self.attempt.digest

    def send(self, gateway: Gateway) -> Sighting:
        return gateway.get(self.attempt.address)

    def answered(self, s: Snapshot, answer: Sighting) -> None:
        if self.attempt.digest not in (self.known, answer.digest):
            return  # the observer has seen something else meanwhile, perhaps later: the rules will ask again
        attempts.see(s, self.attempt, answer)
        self.attempt.read_at, self.attempt.retry_at = self.began_at, None
        s.fresh = self.attempt.id

    def failed(self, s: Snapshot, failure: Failure) -> None:
        super().failed(s, failure)
        self.attempt.read_at = self.began_at


@dataclass
class ReadOperation(Call[Progress]):
    operation: OperationRecord

    def send(self, gateway: Gateway) -> Progress:
        return gateway.operation(self.operation.name)

    def answered(self, s: Snapshot, answer: Progress) -> None:
        if operation := s.operations.get(self.operation.id):
            operation.reads += 1
            update_operation(operation, answer)
            if not operation.done:
                self.attempt.retry_at = s.retry_time(operation.reads, s.settings.rest_interval)


def when_allowed(s: Snapshot, call: Call[Any]) -> Steps:
    """The call, unless its attempt is waiting out a failure."""
    if s.reached(call.attempt.retry_at):
        yield call


def has_looked(attempt: AttemptRecord, since: datetime) -> bool:
    """Whether we have tried to read it since then. Deadlines settle for that, so they hold in an outage."""
    return attempt.read_at is not None and attempt.read_at >= since


def track(s: Snapshot, job_id: str, verb: str, progress: Progress) -> str:
    """Gives an operation its row. Should no rule need it, a chore reads it until it is done."""
    operation = OperationRecord(
        id=s.new_id("op"),
        job_id=job_id,
        tpu_id=s.tpu.id,
        name=progress.name,
        verb=verb,
        created_at=s.now,
        due_at=s.now + 3 * s.settings.longest_retry,
    )
    update_operation(operation, progress)
    s.operations[operation.id] = operation
    return operation.id


def update_operation(operation: OperationRecord, progress: Progress) -> None:
    if progress.done:
        operation.done, operation.due_at = True, None
        operation.failure, operation.made = progress.failure, progress.made
