"""The output of runs."""

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import table_of


class LogRow(SQLModel, table=True):
    """Its lock makes a run's chunks commit in the order of their numbers, so a reader skips none."""

    __tablename__ = "logs"

    id: str = Field(primary_key=True)  # the run's
    chunks: int = Field(sa_type=BigInteger)  # the number of the latest


class LogStreamRow(SQLModel, table=True):
    """One host's output in one try."""

    __tablename__ = "log_streams"

    run_id: str = Field(primary_key=True, foreign_key="logs.id", ondelete="CASCADE")
    try_number: int = Field(primary_key=True)
    rank: int = Field(primary_key=True)
    received: int = Field(sa_type=BigInteger)
    split_character: bytes  # the last bytes received, if they are only the start of a character
    cut_until: int = Field(sa_type=BigInteger)  # the offset at which its kept end begins; 0 if it is whole


class LogChunkRow(SQLModel, table=True):
    __tablename__ = "log_chunks"
    __table_args__ = (Index("ix_log_chunks_stream", "run_id", "try_number", "rank", "number"),)

    run_id: str = Field(primary_key=True, foreign_key="logs.id", ondelete="CASCADE")
    number: int = Field(primary_key=True, sa_type=BigInteger)
    try_number: int
    rank: int | None  # None: about the whole run
    start: int = Field(sa_type=BigInteger)  # its offset in the stream
    note: bool  # a sentence of ours, not output
    data: bytes


logs = table_of(LogRow)
log_streams = table_of(LogStreamRow)
log_chunks = table_of(LogChunkRow)
