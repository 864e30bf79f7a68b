"""Everything known about one TPU at one moment. The rules read it and edit it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random

from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, Phase, TpuRecord
from orchestrator.model.clock import backoff
from orchestrator.model.ids import new_id
from orchestrator.model.timings import Timings
from orchestrator.model.uptime import Uptime
from tpuyard.models.tpus import JobState


@dataclass
class Snapshot:
    tpu: TpuRecord
    now: datetime
    timings: Timings
    random: Random
    installation_id: str
    uptime: Uptime = field(default_factory=Uptime)
    host_url: str | None = None
    """The address at which hosts reach the service."""

    attempts: list[AttemptRecord] = field(default_factory=list)
    """Those that were open when it was read, and new ones."""
    jobs: list[JobRecord] = field(default_factory=list)
    """The open ones and new ones, as for attempts."""
    operations: dict[str, OperationRecord] = field(default_factory=dict)
    """Those that its attempts and jobs follow, by id."""

    just_read: str | None = None
    """The id of the attempt that the very last call got by name. Only such a read confirms anything."""
    google_time: datetime | None = None
    """What Google's clock showed at that read, if it said. Google ends a run by its own clock."""

    def in_phase(self, *phases: Phase) -> list[AttemptRecord]:
        return [attempt for attempt in self.attempts if attempt.phase in phases]

    @property
    def open_attempts(self) -> list[AttemptRecord]:
        return [attempt for attempt in self.attempts if attempt.phase is not Phase.CLOSED]

    @property
    def live(self) -> AttemptRecord | None:
        """The attempt that is the TPU's hardware."""
        for attempt in self.attempts:
            if attempt.phase is Phase.LIVE:
                return attempt
        return None

    @property
    def seeking(self) -> bool:
        """Whether the TPU wants hardware and has none."""
        return not self.tpu.ending and not self.live

    @property
    def call_under_way(self) -> bool:
        """Whether a worker holds the TPU's lease."""
        return self.tpu.lease_until is not None and self.now < self.tpu.lease_until

    @property
    def open_jobs(self) -> list[JobRecord]:
        return [job for job in self.jobs if not job.ended_at]

    def job(self, kind: str) -> JobRecord | None:
        return next((job for job in self.open_jobs if job.kind == kind), None)

    def operation(self, of: AttemptRecord | JobRecord) -> OperationRecord | None:
        return self.operations[of.operation_id] if of.operation_id else None

    def retry_time(self, failures: int, longest: timedelta | None = None) -> datetime:
        """When to try again after so many failures in a row."""
        longest = longest or self.timings.longest_retry
        return self.now + backoff(failures, self.timings.first_retry, longest, self.random)

    def take_downtime(self) -> timedelta:
        """How long the service has been down since this was last called for the TPU."""
        seconds = self.uptime.down_seconds - self.tpu.downtime_counted
        self.tpu.downtime_counted = self.uptime.down_seconds
        return timedelta(seconds=max(seconds, 0))

    def new_id(self, prefix: str) -> str:
        return new_id(prefix, self.now, self.random)

    def add_job(self, kind: str) -> JobRecord:
        # Jobs run in the order of their ids, which must hold even if our machines' clocks differ.
        earlier = [job.created_at + timedelta(microseconds=1) for job in self.jobs]
        at = max([self.now, self.tpu.created_at, *earlier])
        job = JobRecord(id=new_id("job", at, self.random), tpu_id=self.tpu.id, kind=kind, created_at=at)
        self.jobs.append(job)
        return job

    def finish_job(self, job: JobRecord, state: JobState, error: str | None = None) -> None:
        job.state, job.error, job.ended_at = state, error, self.now
        self.stop_following(job)

    def stop_following(self, of: AttemptRecord | JobRecord) -> None:
        """Hands its operation to `reconcile.operations`, which reads it to its end and tells of a failure."""
        operation, of.operation_id = self.operation(of), None
        told = of.message if isinstance(of, AttemptRecord) else of.error
        if operation and (not operation.done or (operation.failure and operation.failure.message != told)):
            operation.due_at = self.now

    def follows(self, operation: OperationRecord) -> bool:
        followers: list[AttemptRecord | JobRecord] = [*self.attempts, *self.jobs]
        return any(each.operation_id == operation.id for each in followers)
