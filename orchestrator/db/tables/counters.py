"""Running totals over all processes, for /metrics."""

from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class CounterRow(SQLModel, table=True):
    __tablename__ = "counters"

    name: str = Field(primary_key=True)
    labels: str = Field(primary_key=True)  # their values, with spaces between
    value: float


counters = table_of(CounterRow)
