"""Hooks, the pipeline runs that they have heard of, and what became of each delivery."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Choice, Json, Record, column, table_of
from tpuyard.models.hooks import Outcome, Sender


class HookRecord(Record):
    name: str = Field(primary_key=True)
    sender: Sender = column(Choice(Sender))
    user: str  # no foreign key: a hook outlives its user, to end the runs that it began
    enabled: bool
    key: str | list[str] = column(Json(str | list[str]))
    provision_when: str
    teardown_when: str | None
    filter: str | None
    template: dict[str, Any] = column(Json(dict[str, Any]))
    fields: dict[str, str] = column(Json(dict[str, str]))
    service_account: str | None
    audience: str | None
    created_at: datetime
    secret: str | None = None  # not hashed, since signatures are made with it
    old_secret: str | None = None
    old_secret_until: datetime | None = None
    # The keys that it had when runs started which may still be under way.
    earlier_keys: list[str | list[str]] = column(Json(list[str | list[str]]), default_factory=list)


class HookRow(HookRecord, table=True):
    __tablename__ = "hooks"


class PipelineRunRecord(Record):
    """A run of a sender's pipeline. It outlives its hook and its TPU, so that no replay gets a second TPU."""

    hook: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)
    tpu_id: str | None = None
    over: bool
    key: str | list[str] | None = column(Json(str | list[str]), default=None)  # the hook's, at the start
    attempt: int | None = Field(default=None, sa_type=BigInteger)  # the latest that was heard of


class PipelineRunRow(PipelineRunRecord, table=True):
    __tablename__ = "hook_runs"


class MemberRow(SQLModel, table=True):
    """A user that was made for a hook."""

    __tablename__ = "hook_members"

    user: str = Field(primary_key=True, foreign_key="users.name", ondelete="CASCADE")


class DeliveryRow(SQLModel, table=True):
    __tablename__ = "hook_deliveries"
    __table_args__ = (
        Index("ix_hook_deliveries_hook", "hook", "id"),
        Index("ix_hook_deliveries_outcome", "hook", "outcome", "id"),
    )

    id: str = Field(primary_key=True)
    hook: str
    at: datetime
    outcome: Outcome = column(Choice(Outcome))
    reason: str
    key: str | None
    tpu_id: str | None
    sender_id: str | None


hooks = table_of(HookRow)
hook_runs = table_of(PipelineRunRow)
members = table_of(MemberRow)
deliveries = table_of(DeliveryRow)
