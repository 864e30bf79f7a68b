"""A line for each TPU, for lists of whole fleets."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from tpuyard.models.fields import Reply
from tpuyard.models.queries import TpuQuery
from tpuyard.models.tpus import State

MOST_SUMMARIES = 10_000


class SummaryQuery(TpuQuery):
    limit: Annotated[int, Field(ge=1, le=MOST_SUMMARIES)] = 100


class TpuSummary(Reply):
    id: str
    name: str
    owner: str
    state: State
    reason: str | None
    position: int | None
    zone: str | None
    accelerator_types: list[str]
    """What it got, or while it has nothing, each one that would do."""
    provisioning_models: list[str]
    expires_at: datetime | None
    """Null once it has ended."""
    estimated_hourly_cost: float | None
