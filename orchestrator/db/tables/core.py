"""The tables behind the records, with the indexes that hold their invariants."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import partial_index, register, table_of
from orchestrator.db.tables.records import (
    AttemptRecord,
    CallbackRecord,
    ChargeRecord,
    EventRecord,
    JobRecord,
    OperationRecord,
    TpuRecord,
)

# Jobs of the other kinds and state are so common that a list soon finds them without an index.
RARE_KIND = "kind NOT IN ('provision', 'teardown')"
RARE_STATE = "state != 'succeeded'"


class TpuRow(TpuRecord, table=True):
    __tablename__ = "tpus"
    __table_args__ = (
        partial_index("uq_tpus_live_name", "name", where="ended_at IS NULL", unique=True),
        partial_index("ix_tpus_live", "id", where="ended_at IS NULL"),
        # Without `ended_at` as a column, SQLite would sooner read all that the owner ever had.
        partial_index("ix_tpus_live_owner", "owner", "ended_at", "id", where="ended_at IS NULL"),
        partial_index("ix_tpus_terms", "terms", "ended_at", where="ended_at IS NULL"),
        partial_index("ix_tpus_hedging", "id", where="hedging"),
        partial_index("ix_tpus_ended", "ended_at", where="ended_at IS NOT NULL"),
        partial_index("ix_tpus_ended_owner", "owner", "state", "id", where="ended_at IS NOT NULL"),
        partial_index("ix_tpus_due", "queue", "due_at", "id", where="due_at IS NOT NULL"),
        partial_index("ix_tpus_runs_due", "runs_due_at", where="runs_due_at IS NOT NULL"),
        Index("ix_tpus_name", "name", "id"),
        Index("ix_tpus_owner", "owner", "id"),
        Index("ix_tpus_state", "state", "id"),
    )


class AttemptRow(AttemptRecord, table=True):
    __tablename__ = "attempts"
    __table_args__ = (
        partial_index(
            "uq_attempts_open_name", "project", "zone", "kind", "name", where="closed_at IS NULL", unique=True
        ),
        partial_index(
            "ix_attempts_watched", "project", "zone", "api", "watch_from", where="closed_at IS NULL"
        ),
        partial_index("ix_attempts_removing", "removing_since", where="removing_since IS NOT NULL"),
        Index("ix_attempts_tpu", "tpu_id", "closed_at"),
    )


class JobRow(JobRecord, table=True):
    __tablename__ = "jobs"
    __table_args__ = (
        Index("ix_jobs_tpu", "tpu_id", "id"),
        partial_index("ix_jobs_kind", "kind", "id", where=RARE_KIND),
        partial_index("ix_jobs_state", "state", "id", where=RARE_STATE),
    )


class OperationRow(OperationRecord, table=True):
    __tablename__ = "operations"
    __table_args__ = (partial_index("ix_operations_due", "due_at", where="due_at IS NOT NULL"),)


class EventRow(EventRecord, table=True):
    __tablename__ = "events"
    __table_args__ = (
        Index("ix_events_tpu", "tpu_id", "id"),
        partial_index("ix_events_audit", "id", "actor", "type", where="actor != 'tpuyard'"),
        partial_index("ix_events_actor", "actor", "id", "type", where="actor != 'tpuyard'"),
    )


class ChargeRow(ChargeRecord, table=True):
    __tablename__ = "charges"


class CallbackRow(CallbackRecord, table=True):
    __tablename__ = "callbacks"
    __table_args__ = (
        partial_index("ix_callbacks_due", "due_at", where="due_at IS NOT NULL"),
        Index("ix_callbacks_receiver", "receiver", "send_at", "id"),
    )


class LabelRow(SQLModel, table=True):
    """The labels of each request again, where a query can reach them."""

    __tablename__ = "labels"
    __table_args__ = (Index("ix_labels_pair", "key", "value", "tpu_id"),)

    tpu_id: str = Field(primary_key=True, foreign_key="tpus.id", ondelete="CASCADE")
    key: str = Field(primary_key=True)
    value: str


class IdempotencyRow(SQLModel, table=True):
    __tablename__ = "idempotency_keys"

    user: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    fingerprint: str
    tpu_id: str  # no foreign key: the key outlives its TPU


tpus = register(TpuRecord, TpuRow)
attempts = register(AttemptRecord, AttemptRow)
jobs = register(JobRecord, JobRow)
operations = register(OperationRecord, OperationRow)
events = register(EventRecord, EventRow)
charges = register(ChargeRecord, ChargeRow)
callbacks = register(CallbackRecord, CallbackRow)
labels = table_of(LabelRow)
idempotency_keys = table_of(IdempotencyRow)
