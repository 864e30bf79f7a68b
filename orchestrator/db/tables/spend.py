"""Spend, added up."""

from datetime import date

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class _SpendKey(SQLModel):
    """One owner's use of one type and offer on one day: under one label, or, with an empty `label`, in all.

    The amounts are whole numbers, so that a total less its parts is exactly nothing.
    """

    label: str = Field(primary_key=True)
    day: date = Field(primary_key=True)
    owner: str = Field(primary_key=True)
    value: str = Field(primary_key=True)
    accelerator_type: str = Field(primary_key=True)
    offer: str = Field(primary_key=True)


class SpendDayRow(_SpendKey, table=True):
    """The charges for that day."""

    __tablename__ = "spend_days"
    __table_args__ = {"sqlite_with_rowid": False}

    microdollars: int = Field(sa_type=BigInteger)
    chip_ms: int = Field(sa_type=BigInteger)
    unpriced_chip_ms: int = Field(sa_type=BigInteger)
    saved_microdollars: int = Field(sa_type=BigInteger)


class SpendRateRow(_SpendKey, table=True):
    """The meters that began on that day: what they count in a whole day, and the part before they began."""

    __tablename__ = "spend_rates"
    __table_args__ = {"sqlite_with_rowid": False}

    daily_microdollars: int = Field(sa_type=BigInteger)
    daily_chip_ms: int = Field(sa_type=BigInteger)
    daily_unpriced_chip_ms: int = Field(sa_type=BigInteger)
    daily_saved_microdollars: int = Field(sa_type=BigInteger)
    before_microdollars: int = Field(sa_type=BigInteger)
    before_chip_ms: int = Field(sa_type=BigInteger)
    before_unpriced_chip_ms: int = Field(sa_type=BigInteger)
    before_saved_microdollars: int = Field(sa_type=BigInteger)


class BalanceRow(SQLModel, table=True):
    """Microdollars, as floats since a long ttl could overflow an integer. See `billing/balances.py`."""

    __tablename__ = "balances"

    owner: str = Field(primary_key=True)
    month: date = Field(primary_key=True)
    spent: float
    spent_hourly: float
    committed: float
    committed_hourly: float
    endless_hourly: float


spend_days = table_of(SpendDayRow)
spend_rates = table_of(SpendRateRow)
balances = table_of(BalanceRow)
