"""What TPUs share at Google: zones, their capacity, the rate of creates, and the waitlists for these."""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Json, Record, column, partial_index, register, table_of
from orchestrator.model.candidate import Supply
from orchestrator.model.clock import LONG_AGO


class ZoneRecord(Record):
    """A zone in which we have asked one of the APIs for something, and when to read it."""

    project: str = Field(primary_key=True)
    zone: str = Field(primary_key=True)
    api: str = Field(primary_key=True)
    due_at: datetime = LONG_AGO
    rest_due_at: datetime = LONG_AGO  # for what is at rest there
    failures: int = 0  # in a row
    error: str | None = None


class ZoneRow(ZoneRecord, table=True):
    __tablename__ = "zones"


class CapacityRecord(Record):
    """What our attempts have lately shown about one supply of hardware."""

    project: str = Field(primary_key=True)
    accelerator_type: str = Field(primary_key=True)
    provisioning_model: str = Field(primary_key=True)
    zone: str = Field(primary_key=True)
    api: str = Field(primary_key=True)
    status: str
    message: str | None = None
    asked_at: datetime  # what an older attempt than this reports is out of date
    seen_at: datetime
    retry_at: datetime
    failed_probes: int = 0  # in a row
    answer_seconds: float = 0  # the longest that it has lately taken to say no
    build_seconds: tuple[float, ...] = column(Json(tuple[float, ...]), default=())  # since it last said no
    scouts: int = 0  # sent into its queue while we knew nothing of it
    queued_at: datetime | None = None  # when we last chose its queue
    queue_refused_until: datetime | None = None

    @property
    def supply(self) -> Supply:
        return Supply(self.project, self.zone, self.accelerator_type, self.provisioning_model, self.api)


class CapacityRow(CapacityRecord, table=True):
    __tablename__ = "capacity"


class RateLimitRecord(Record):
    """A project's token bucket for create calls."""

    project: str = Field(primary_key=True)
    tokens: float
    counted_at: datetime  # in the future while we pause
    slowed_to: float | None = None
    slowed_at: datetime | None = None
    slowdowns: int = 0  # in quick succession


class RateLimitRow(RateLimitRecord, table=True):
    __tablename__ = "rate_limits"


class WaitRow(SQLModel, table=True):
    """Each of a TPU's `waits` again, in the order of its waitlist."""

    __tablename__ = "waits"
    __table_args__ = (partial_index("ix_waits_head", "kind", "subject", where="head_since IS NOT NULL"),)

    kind: str = Field(primary_key=True)
    project: str = Field(primary_key=True)
    zone: str = Field(primary_key=True)
    accelerator_type: str = Field(primary_key=True)
    provisioning_model: str = Field(primary_key=True)
    api: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    spare: bool = Field(primary_key=True)
    owner: str = Field(primary_key=True)
    tpu_id: str = Field(primary_key=True, foreign_key="tpus.id", ondelete="CASCADE", index=True)
    chips: int = Field(sa_type=BigInteger)
    head_since: datetime | None = None  # since when it has been first in line


class SurveyRecord(Record):
    """The accelerator types that one API lists in each zone of a project."""

    api: str = Field(primary_key=True)
    project: str = Field(primary_key=True)
    types: dict[str, list[str]] = column(Json(dict[str, list[str]]))
    due_at: datetime


class SurveyRow(SurveyRecord, table=True):
    __tablename__ = "surveys"


zones = register(ZoneRecord, ZoneRow)
capacity = register(CapacityRecord, CapacityRow)
rate_limits = register(RateLimitRecord, RateLimitRow)
waits = table_of(WaitRow)
surveys = register(SurveyRecord, SurveyRow)
