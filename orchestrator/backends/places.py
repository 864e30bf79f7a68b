"""The other resources of Google's that a request names, and the places to which they tie it."""

import re

from orchestrator.backends.tpu_api.specs import named_in_node, writable_disks
from orchestrator.model import hardware
from tpuyard.models.request import TpuRequest


def resources_named(request: TpuRequest) -> list[tuple[str, str]]:
    """Every field that names another resource, with its value."""
    named = [(field, getattr(request, field)) for field in ("network", "subnetwork", "reservation")]
    named += [("node", name) for name in named_in_node(request)]
    return [(field, name) for field, name in named if name]


def has_writable_disk(request: TpuRequest) -> bool:
    return bool(writable_disks(request))


def unsuitable_zones(request: TpuRequest, zones: list[str]) -> dict[str, str]:
    """The zones that cannot use a subnetwork, reservation, disk or key that the request names, and why."""
    sentences: dict[str, str] = {}
    for _, name in resources_named(request):
        if place := re.search(r"(?:^|/)(?:regions|zones|locations)/([a-z]+-[a-z]+\d+[a-z0-9-]*)/", name):
            others = [zone for zone in zones if place[1] not in (zone, hardware.region(zone))]
            sentences |= dict.fromkeys(others, f"{name} is in {place[1]}.")
    return sentences
