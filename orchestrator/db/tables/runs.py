"""Runs, their sweeps, and the hosts that carry them out."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Choice, Json, Record, column, partial_index, register, table_of
from orchestrator.model.runs import Halt
from tpuyard.models.runs import RunState


class RunKind(StrEnum):
    BOUND = "bound"  # a request's `command`, which runs on that TPU and no other
    FREE = "free"  # it asks for a TPU, and may take over another or hand its own on
    GUEST = "guest"  # it was sent to a TPU with `on`, and leaves that TPU as it is


class RunRecord(Record):
    """Its TPU's lock guards it, or its sweep's while it has no TPU."""

    id: str = Field(primary_key=True)
    name: str
    owner: str
    kind: RunKind = column(Choice(RunKind))
    created_at: datetime
    command: str
    env: dict[str, str] = column(Json(dict[str, str]), default_factory=dict)
    secrets: list[str] = column(Json(list[str]), default_factory=list)
    retries: int = 0
    workdir: str | None = None
    ttl: str | None = None  # of a guest; the others end with their TPU
    keep: str | None = None
    callback_url: str | None = None
    fields: dict[str, Any] = column(Json(dict[str, Any]), default_factory=dict)  # a free run's request
    sweep_id: str | None = None
    sweep: str | None = None
    index: int | None = None

    state: RunState = column(Choice(RunState), default=RunState.WAITING)
    reason: str | None = None
    message: str = ""
    exit_status: int | None = None
    tpu_id: str | None = None
    hosts: int | None = None
    tries: int = 0
    failures: int = 0  # the tries that the command itself failed
    started_at: datetime | None = None
    ended_at: datetime | None = None
    closed: bool = False  # it has ended, and is done with its TPU

    attempt_id: str | None = None  # the hardware of the try that is under way
    since: datetime | None = None  # when that try began, or else when the run began to wait for its hosts
    halt: Halt | None = column(Json(Halt), default=None)


class SweepRecord(Record):
    id: str = Field(primary_key=True)
    parallel: int
    due_at: datetime | None = None  # when to see whether more of its runs may ask for a TPU


class Step(StrEnum):
    """What a host is told to do about a try."""

    PREPARE = "prepare"
    START = "start"
    STOP = "stop"


class Progress(StrEnum):
    """What a host says about a try."""

    PREPARING = "preparing"
    READY = "ready"
    RUNNING = "running"
    ENDED = "ended"
    LOST = "lost"  # the host rebooted or shut down under it


class HostRecord(Record):
    """A host that has proven itself. Its TPU's lock guards it, but for `heard_at`."""

    attempt_id: str = Field(primary_key=True)
    rank: int = Field(primary_key=True)
    tpu_id: str = Field(foreign_key="tpus.id", ondelete="CASCADE", index=True)
    node: str
    worker: int
    digest: str = Field(index=True)  # of its key
    pinned_at: datetime
    heard_at: datetime | None = None
    address: str | None = None
    set_up: bool = False

    # Its orders.
    run_id: str | None = None
    try_number: int = 0
    step: Step | None = column(Choice(Step), default=None)

    # Its last report about those orders, or about a command that it started at boot.
    try_id: str | None = None
    progress: Progress | None = column(Choice(Progress), default=None)
    progress_at: datetime | None = None
    exit_status: int | None = None
    error: str | None = None

    @property
    def ordered_try(self) -> str | None:
        return f"{self.run_id}-{self.try_number}" if self.step else None

    @property
    def is_busy(self) -> bool:
        """Whether a process of the try that it was given may exist."""
        return self.step is not None and self.progress not in (Progress.ENDED, Progress.LOST)


class RunRow(RunRecord, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_name", "name", "id"),
        Index("ix_runs_owner", "owner", "id"),
        Index("ix_runs_tpu", "tpu_id", "id"),
        partial_index("ix_runs_sweep", "sweep", "id", where="sweep IS NOT NULL"),
        partial_index("ix_runs_sweep_id", "sweep_id", "index", where="sweep_id IS NOT NULL"),
        partial_index("ix_runs_live", "owner", "ended_at", "id", where="ended_at IS NULL"),
        partial_index("ix_runs_ended", "ended_at", where="ended_at IS NOT NULL"),
    )


class SweepRow(SweepRecord, table=True):
    __tablename__ = "sweeps"
    __table_args__ = (partial_index("ix_sweeps_due", "due_at", where="due_at IS NOT NULL"),)


class HostRow(HostRecord, table=True):
    __tablename__ = "hosts"


class HostAddressRow(SQLModel, table=True):
    """An address of the service that some host has reached."""

    __tablename__ = "host_addresses"

    url: str = Field(primary_key=True)


runs = register(RunRecord, RunRow)
sweeps = register(SweepRecord, SweepRow)
hosts = register(HostRecord, HostRow)
host_addresses = table_of(HostAddressRow)
