"""One way to serve a request."""

from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple, TypeVar

from tpuyard.models.request import TpuRequest

Request = TypeVar("Request", bound=TpuRequest)

TPU_API = "tpu"


class Pool(NamedTuple):
    """Hardware as offers, prices and limits see it, whichever API it comes through."""

    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str


class Supply(NamedTuple):
    """A pool through one API, which has its own quota. When one request finds none there, so would others."""

    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str
    api: str


@dataclass(frozen=True)
class Candidate:
    rank: int
    """Its place in the request's order of preference, from 0."""
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str
    runtime_version: str | None
    chips: int
    """In one slice."""
    price: float | None = None
    """US dollars an hour for one slice, if known."""
    offer_id: str | None = None
    api: str = TPU_API
    queued: bool = False
    """Whether it waits for capacity in Google's queue, rather than being refused."""
    may_queue: bool = False
    """Whether we may choose that queue for an attempt, since the request leaves it to us."""
    after_seconds: float = 0
    """It is not asked for until the search has lasted this long."""
    overrides: dict[str, str | None] = field(default_factory=dict)
    """The other fields of the request that its alternative changes, such as the network."""
    list_price: float | None = None
    offer: str | None = None
    """The name, or else the id, of the offer that covers it now. `offer_id` stays once that is gone."""
    until: datetime | None = None
    """When its offer ends."""

    @property
    def pool(self) -> Pool:
        return Pool(self.project, self.zone, self.accelerator_type, self.provisioning_model)

    @property
    def supply(self) -> Supply:
        return Supply(*self.pool, self.api)

    def is_like(self, other: "Candidate") -> bool:
        """Whether the two are the same hardware on the same terms, whatever their zones."""
        return _TERMS(self) == _TERMS(other)

    def applied_to(self, request: Request) -> Request:
        """The request, as if it had asked for this candidate alone."""
        own = {name: value for name, value in vars(self).items() if name in _REQUEST_FIELDS}
        return request.model_copy(update=own | self.overrides | {"zones": [self.zone], "alternatives": []})


_TERMS = attrgetter("project", "accelerator_type", "provisioning_model", "api", "offer_id", "after_seconds")
_REQUEST_FIELDS = frozenset(TpuRequest.model_fields)
