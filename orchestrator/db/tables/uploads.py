"""The folders that users upload for their runs, as archives in pieces."""

from datetime import datetime

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class UploadRow(SQLModel, table=True):
    __tablename__ = "uploads"
    __table_args__ = (UniqueConstraint("owner", "digest"),)

    id: str = Field(primary_key=True)
    owner: str = Field(foreign_key="users.name", ondelete="CASCADE")
    digest: str
    size: int
    received: int
    verified: bool  # it is whole, and has its digest
    used_at: datetime


class UploadPieceRow(SQLModel, table=True):
    __tablename__ = "upload_pieces"

    upload_id: str = Field(primary_key=True, foreign_key="uploads.id", ondelete="CASCADE")
    start: int = Field(primary_key=True)
    data: bytes


uploads = table_of(UploadRow)
upload_pieces = table_of(UploadPieceRow)
