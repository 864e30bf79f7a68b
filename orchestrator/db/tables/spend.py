"""Charges, added up by day."""

from datetime import date

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class SpendDayRow(SQLModel, table=True):
    """What one owner used on one day: under one label, or, with an empty `label`, in all.

    The amounts are whole numbers, so that a total less its parts is exactly nothing.
    """

    __tablename__ = "spend_days"
    __table_args__ = {"sqlite_with_rowid": False}

    label: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    owner: str = Field(primary_key=True)
    value: str = Field(primary_key=True)
    microdollars: int = Field(sa_type=BigInteger)
    chip_ms: int = Field(sa_type=BigInteger)
    unpriced_chip_ms: int = Field(sa_type=BigInteger)


spend_days = table_of(SpendDayRow)
