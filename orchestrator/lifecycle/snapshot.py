"""Everything known about one TPU at one moment. The rules read it and edit it, and touch nothing else."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random

from sqlmodel import SQLModel

from orchestrator.clock import backoff, new_id
from orchestrator.cloud.errors import FORGOTTEN
from orchestrator.settings import Settings
from orchestrator.store.pulses import Uptime
from orchestrator.store.tables.records import (
    AttemptRecord,
    EventRecord,
    JobRecord,
    OperationRecord,
    Phase,
    TpuRecord,
)
from tpuyard.models.tpus import JobState


@dataclass(frozen=True)
class News:
    """What an attempt taught us about its zone, for everybody's benefit."""

    attempt: AttemptRecord
    status: str
    message: str | None = None


@dataclass
class Snapshot:
    tpu: TpuRecord
    attempts: list[AttemptRecord]
    jobs: list[JobRecord]
    operations: dict[str, OperationRecord]

    now: datetime
    uptime: Uptime
    settings: Settings
    random: Random
    installation: str

    fresh: str | None = None
    """The attempt that the very last call got by name. Only such a read confirms anything."""

    added: list[SQLModel] = field(default_factory=list)
    news: list[News] = field(default_factory=list)
    due_at: datetime | None = None
    needs_worker: bool = False

    def in_phase(self, *phases: Phase) -> list[AttemptRecord]:
        return [attempt for attempt in self.attempts if attempt.phase in phases]

    @property
    def open_attempts(self) -> list[AttemptRecord]:
        return self.in_phase(Phase.WANTED, Phase.LIVE, Phase.REMOVING)

    @property
    def live(self) -> AttemptRecord | None:
        return next(iter(self.in_phase(Phase.LIVE)), None)

    @property
    def seeking(self) -> bool:
        return not self.tpu.ending and not self.live

    @property
    def open_jobs(self) -> list[JobRecord]:
        return [job for job in self.jobs if not job.ended_at]

    @property
    def followed_operations(self) -> list[str]:
        ids = [attempt.operation_id for attempt in self.attempts] + [job.operation_id for job in self.jobs]
        return list(filter(None, ids))

    def job(self, kind: str) -> JobRecord | None:
        return next((job for job in self.open_jobs if job.kind == kind), None)

    def operation(self, of: AttemptRecord | JobRecord) -> OperationRecord | None:
        return self.operations[of.operation_id] if of.operation_id else None

    def reached(self, moment: datetime | None) -> bool:
        """Whether the moment has come; None has. If not, the TPU will be looked at again by then."""
        if moment is None or moment <= self.now:
            return True
        self.due_at = min(self.due_at or moment, moment)
        return False

    def retry_time(self, failures: int, longest: timedelta | None = None) -> datetime:
        longest = longest or self.settings.longest_retry
        return self.now + backoff(failures, self.settings.poll_interval, longest, self.random)

    def take_downtime(self) -> timedelta:
        """How long the service has been down since this was last asked about the TPU."""
        seconds, self.tpu.downtime_counted = (
            self.uptime.down_seconds - self.tpu.downtime_counted,
            self.uptime.down_seconds,
        )
        return timedelta(seconds=max(seconds, 0))

    def new_id(self, prefix: str) -> str:
        return new_id(prefix, self.now, self.random)

    def record(self, type: str, message: str, actor: object = "tpuyard") -> None:
        event = EventRecord(tpu_id=self.tpu.id, at=self.now, type=type, actor=str(actor), message=message)
        self.added.append(event)

    def add_job(self, kind: str) -> JobRecord:
        # Jobs run in the order of their ids, whatever the clocks of our machines say.
        at = max([self.now, *(job.created_at + timedelta(microseconds=1) for job in self.jobs)])
        job = JobRecord(id=new_id("job", at, self.random), tpu_id=self.tpu.id, kind=kind, created_at=at)
        self.jobs.append(job)
        return job

    def finish_job(self, job: JobRecord, state: JobState, error: str | None = None) -> None:
        job.state, job.error, job.ended_at = state, error, self.now
        self.stop_following(job)

    def stop_following(self, of: AttemptRecord | JobRecord) -> None:
        """No rule waits for its operation any more, so that can be read, or told, for the record."""
        operation, of.operation_id = self.operation(of), None
        if operation and not operation.done:
            operation.due_at = self.now
        elif operation:
            self.record_failure(operation, told=of.message if isinstance(of, AttemptRecord) else of.error)

    def record_failure(self, operation: OperationRecord, told: str | None = None) -> None:
        """Puts the words of a failed operation on the timeline, unless they are those already `told`."""
        if (failure := operation.failure) and failure != FORGOTTEN and failure.message != told:
            self.record("call.failed", f"Google's {operation.verb} operation failed: {failure.message}")
