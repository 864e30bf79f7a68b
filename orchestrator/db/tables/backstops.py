"""For each attempt, the Cloud Tasks that would delete its resource if we could not."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Json, column, table_of


@dataclass(frozen=True)
class CloudTask:
    """A task that may exist. It is stored before it is asked for, and its name is never used again."""

    name: str
    at: datetime
    url: str
    for_leftover: bool = False
    """It runs some time after `at`, to delete what the resource leaves behind."""
    made: bool = False
    """Google has confirmed it."""
    outdated: bool = False
    """It is to be deleted."""


class BackstopRow(SQLModel, table=True):
    """The row goes once no task is wanted and none is left."""

    __tablename__ = "backstops"

    id: str = Field(primary_key=True, foreign_key="attempts.id")
    wanted_at: datetime | None = None  # when its tasks should run; None if it should have none
    tasks: tuple[CloudTask, ...] = column(Json(tuple[CloudTask, ...]), default=())
    due_at: datetime | None = Field(default=None, index=True)
    lease_until: datetime | None = None
    failures: int = 0
    failing_since: datetime | None = None
    error: str | None = None


backstops = table_of(BackstopRow)
