"""The console's form posts that have taken effect."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class PostRow(SQLModel, table=True):
    __tablename__ = "posts"

    id: str = Field(primary_key=True)  # a digest of all that was posted
    at: datetime = Field(index=True)
    led_to: str | None = None  # the page that the browser was sent to


posts = table_of(PostRow)
