"""Released resources that we have yet to label as released."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class MarkRow(SQLModel, table=True):
    __tablename__ = "release_marks"

    id: str = Field(primary_key=True, foreign_key="attempts.id")
    due_at: datetime = Field(index=True)
    born_at: datetime | None = None  # Google's time for the resource, if we had seen it by the release
    operation: str | None = None  # Google's name for the update that is under way
    failures: int = 0
    error: str | None = None


marks = table_of(MarkRow)
