"""The log of a run."""

from typing import Annotated

from pydantic import ConfigDict, Field

from tpuyard.models.fields import Count, Input, Reply
from tpuyard.models.runs import Run

LONGEST_WAIT = 25


class LogQuery(Input):
    cursor: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The `cursor` of the answer before."""
    worker: Count | None = None
    """Only the host of this rank, from 0."""
    try_number: Count | None = Field(None, alias="try")
    """Only this try, from 1."""
    wait: Annotated[float, Field(ge=0, le=LONGEST_WAIT)] = 0
    """If there is nothing new, hold the request open for up to this many seconds until there is."""


class LogChunk(Reply):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    try_number: int = Field(alias="try")
    worker: int | None
    """The host's rank. Null in a note about the whole run."""
    text: str
    """Standard output and error together. It may begin and end in the middle of a line."""
    note: bool = False
    """The text is a sentence of tpuyard's, such as that the log was cut here."""


class LogPage(Reply):
    items: list[LogChunk]
    cursor: int
    """Pass it on, to get what follows."""
    more: bool
    """More is stored already."""


class RunLog(LogPage):
    run: Run
    """If it has ended and there is no `more`, this is the last of its log."""
