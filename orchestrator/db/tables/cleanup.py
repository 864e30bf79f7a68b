"""Cleanup rules, what the sweep found, and the alarms that have been raised."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Json, column, table_of
from tpuyard.models.cleanup import CleanupRun, Match, Stray


class RuleRow(SQLModel, table=True):
    __tablename__ = "cleanup_rules"

    id: str = Field(primary_key=True)  # its name
    cron: str
    timezone: str
    action: str
    match: Match = column(Json(Match))
    next_run_at: datetime
    due_at: datetime = Field(index=True)  # for a worker

    # The latest run. Its place is stored with each batch of TPUs, so a crash forgets none.
    run: CleanupRun | None = column(Json(CleanupRun), default=None)
    go_on_at: datetime | None = None  # None once it has finished
    warning: bool = False  # this pass tells the owners, and the next one acts
    cursor: str = ""
    stops: list[str] = column(Json(list[str]), default_factory=list)  # the jobs whose outcome it waits for


class SweptZoneRow(SQLModel, table=True):
    """A zone that the sweep reads. Its lock guards the zone's strays."""

    __tablename__ = "swept_zones"

    id: str = Field(primary_key=True)  # the zone's full name, which differs from one API to the other
    project: str = Field(index=True)
    zone: str
    due_at: datetime = Field(index=True)
    listed: bool = False  # among the zones that Google lists for the project
    swept_at: datetime | None = None  # when the last list that was stored began
    error: str | None = None


class StrayRow(SQLModel, table=True):
    __tablename__ = "strays"

    name: str = Field(primary_key=True)
    zone_id: str = Field(foreign_key="swept_zones.id", index=True)
    dead: bool
    hourly: float | None
    seen: Stray = column(Json(Stray))


class AlarmRow(SQLModel, table=True):
    """An alarm that has been announced, and not yet cleared."""

    __tablename__ = "alarms"

    id: str = Field(primary_key=True)
    message: str


rules = table_of(RuleRow)
swept_zones = table_of(SweptZoneRow)
strays = table_of(StrayRow)
alarms = table_of(AlarmRow)
