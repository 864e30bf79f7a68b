"""The query parameters of lists."""

from typing import Annotated

from pydantic import Field

from tpuyard.models.fields import Input, Tidy, UserName, matching
from tpuyard.models.tpus import JobState, State

Limit = Annotated[int, Field(ge=1, le=500)]


class PageQuery(Input):
    limit: Limit = 100
    cursor: str | None = None
    """The `next` of the page before."""


class EventQuery(Input):
    limit: Limit = 100
    cursor: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    """The `next` of the page before."""


class TpuQuery(PageQuery):
    all: bool = False
    """Also those that have ended."""
    state: Annotated[State, Tidy] | None = None
    owner: UserName | None = None
    name: Annotated[str, Tidy, Field(max_length=40)] | None = None
    """Only those whose name contains this."""
    label: Annotated[
        list[Annotated[str, Tidy, matching("[^=]+=.*", "write key=value")]], Field(max_length=20)
    ] = []
    """`key=value`; may be repeated."""


class JobQuery(PageQuery):
    tpu: str | None = None
    """An id or a name."""
    kind: Annotated[str, Tidy] | None = None
    state: Annotated[JobState, Tidy] | None = None
