"""From a request to its candidates."""

from collections.abc import Sequence

from orchestrator.billing.prices import list_price
from orchestrator.db.tables.columns import AnyRow
from orchestrator.limits import coverage
from orchestrator.model import hardware
from orchestrator.model.candidate import Candidate
from tpuyard.models.request import TpuRequest


def expand(request: TpuRequest, offers: Sequence[AnyRow]) -> tuple[Candidate, ...]:
    """Every way to serve the request, in order of preference, each with its offer and price."""
    deciding, type = coverage.deciding(offers, request), request.accelerator_type
    chips = hardware.chips(type)

    def candidate(rank: int, zone: str) -> Candidate:
        offer = deciding.get(zone)
        own_price = offer.price * chips if offer and offer.price is not None else None
        return Candidate(
            rank=rank,
            project=request.project or "",
            zone=zone,
            accelerator_type=type,
            provisioning_model=request.provisioning_model,
            runtime_version=request.runtime_version,
            chips=chips,
            price=list_price(type, zone, request.provisioning_model) if own_price is None else own_price,
            offer_id=offer.id if offer else None,
            queued=request.queued,
        )

    return tuple(candidate(rank, zone) for rank, zone in enumerate(request.zones))
