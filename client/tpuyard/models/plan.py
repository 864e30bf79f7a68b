"""What a request would ask for."""

from datetime import datetime, timedelta

from tpuyard.models.fields import Reply, format_duration
from tpuyard.text import moment


class Place(Reply):
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str


class Availability(Place):
    """A type in a zone, with its price and what the zone last answered."""

    chips: int
    hourly_cost: float | None
    """US dollars, for all slices; null if the price is unknown."""
    status: str | None
    """The zone's last answer: `available`, `stockout`, `quota`, `unreachable` or `refused`."""
    last_answer: str | None
    """Google's words for it."""
    seen_at: datetime | None
    avoided: bool
    """It goes last, because that answer was no and is recent."""


class PlanItem(Availability):
    """One candidate."""

    api: str = "tpu"
    runtime_version: str | None
    after_seconds: float
    """It is not asked for until the search has lasted this long."""
    waits_for: str | None
    """The limit that has no room for it now."""
    listed: bool | None = None
    """Whether Google lists the type in that zone; null if we have not surveyed the zone."""
    offer: str | None = None
    """The name, or else the id, of the offer that covers it."""
    until: datetime | None = None
    """When that offer ends. A TPU on it expires by then."""

    def notes(self) -> list[str]:
        """Sentences on why it may come late, or not at all."""
        after = format_duration(timedelta(seconds=self.after_seconds))
        sentences = [
            self.api == "compute" and "On Compute Engine.",
            self.listed is False and f"Google does not list {self.accelerator_type} there.",
            self.avoided and "Moved back, since it has just said no.",
            self.after_seconds and f"Only after {after}.",
            self.waits_for and f"No room now under {self.waits_for}.",
            self.until and f"The offer {self.offer} ends at {moment(self.until)}, and no TPU outlasts it.",
        ]
        return [sentence for sentence in sentences if isinstance(sentence, str)]


class Exclusion(Place):
    reason: str


class Plan(Reply):
    items: list[PlanItem]
    """In the order in which they would be asked."""
    excluded: list[Exclusion]
    most_attempts: int
    """How many may be asked at once."""
    most_cost: float | None = None
    """US dollars for the whole ttl on the dearest candidate; null if that is unknown or has no end."""
