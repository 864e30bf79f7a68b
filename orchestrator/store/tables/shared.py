"""What all TPUs share: the installation, its zones, their capacity and the create pace."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.clock import LONG_AGO
from orchestrator.store.tables.columns import table_of


class InstallationRow(SQLModel, table=True):
    __tablename__ = "installation"

    row: int = Field(default=1, primary_key=True)  # there is only ever one
    id: str
    emulated: bool
    signing_key: str
    callback_secret: str
    created_at: datetime
    restored_at: datetime | None = None  # set from a restore until an admin resumes


class PulseRow(SQLModel, table=True):
    """When a part of the service last showed that it works, and since when it has without a break."""

    __tablename__ = "pulses"

    part: str = Field(primary_key=True)
    at: datetime
    since: datetime
    down_from: datetime | None = None  # its latest outage lasted from here to `since`
    down_seconds: float = 0  # all its outages, less what the other part had counted already


class ChoreRow(SQLModel, table=True):
    __tablename__ = "chores"

    id: str = Field(primary_key=True)
    due_at: datetime
    finished_at: datetime | None = None


class ZoneRow(SQLModel, table=True):
    """A zone in which we have asked for something, and how to watch it."""

    __tablename__ = "zones"

    project: str = Field(primary_key=True)
    zone: str = Field(primary_key=True)
    due_at: datetime = LONG_AGO
    rest_due_at: datetime = LONG_AGO
    node_pages: int = 1
    queued_pages: int = 1
    failures: int = 0
    error: str | None = None


class CapacityRow(SQLModel, table=True):
    __tablename__ = "capacity"

    line: str = Field(primary_key=True)  # project/accelerator type/provisioning model
    zone: str = Field(primary_key=True)
    status: str
    message: str | None
    asked_at: datetime  # news of an older request than this is stale
    seen_at: datetime
    retry_at: datetime
    strikes: int
    answer_seconds: float  # the longest that this zone has taken to say no


class PaceRow(SQLModel, table=True):
    """A project's token bucket for create calls."""

    __tablename__ = "paces"

    project: str = Field(primary_key=True)
    tokens: float
    counted_at: datetime  # in the future while we pause
    slowed_to: float | None = None
    slowed_at: datetime | None = None
    strikes: int = 0


installation = table_of(InstallationRow)
pulses = table_of(PulseRow)
chores = table_of(ChoreRow)
zones = table_of(ZoneRow)
capacity = table_of(CapacityRow)
paces = table_of(PaceRow)
