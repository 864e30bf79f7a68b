"""Users' secrets, encrypted."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class SecretRow(SQLModel, table=True):
    __tablename__ = "secrets"

    owner: str = Field(primary_key=True, foreign_key="users.name", ondelete="CASCADE")
    name: str = Field(primary_key=True)
    encrypted: str
    updated_at: datetime


secrets = table_of(SecretRow)
