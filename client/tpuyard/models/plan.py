"""What a request would ask for."""

from datetime import datetime

from tpuyard.models.fields import Reply


class Place(Reply):
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str


class PlanItem(Place):
    """One candidate."""

    runtime_version: str | None
    chips: int
    hourly_cost: float | None
    """US dollars, for all slices; null if the price is unknown."""
    after_seconds: float
    """It is not asked for until the search has lasted this long."""
    status: str | None
    """The zone's last answer: `available`, `stockout`, `quota`, `unreachable` or `refused`."""
    last_answer: str | None
    """Google's words for it."""
    seen_at: datetime | None
    avoided: bool
    """It goes last, because that answer was no and is recent."""
    waits_for: str | None
    """The limit that has no room for it now."""


class Exclusion(Place):
    reason: str


class Plan(Reply):
    items: list[PlanItem]
    """In the order in which they would be asked."""
    excluded: list[Exclusion]
    most_attempts: int
    """How many may be asked at once."""
