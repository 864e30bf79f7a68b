"""The installation itself: its identity, the liveness of its parts, and its periodic tasks."""

from datetime import datetime
from enum import StrEnum

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Record, register, table_of


class InstallationRow(SQLModel, table=True):
    __tablename__ = "installation"

    row: int = Field(default=1, primary_key=True)  # there is only ever one
    id: str
    emulated: bool
    signing_key: str
    callback_secret: str
    created_at: datetime
    restored_at: datetime | None = None  # set from a restore until an admin resumes


class Part(StrEnum):
    TICK = "tick"  # a scheduler sent it, the broker carried it and a worker ran it
    WEB = "web"


class LivenessRecord(Record):
    """When a part of the service last showed that it works, and since when it has without a break."""

    part: str = Field(primary_key=True)
    at: datetime
    since: datetime
    down_from: datetime | None = None  # its latest downtime lasted from here to `since`
    down_seconds: float = 0  # all its downtime, less what the other part had counted already


class LivenessRow(LivenessRecord, table=True):
    __tablename__ = "liveness"


class PeriodicTaskRow(SQLModel, table=True):
    __tablename__ = "periodic_tasks"

    id: str = Field(primary_key=True)
    due_at: datetime
    finished_at: datetime | None = None


installation = table_of(InstallationRow)
liveness = register(LivenessRecord, LivenessRow)
periodic_tasks = table_of(PeriodicTaskRow)
