"""Whether hardware that was made for one request can serve another."""

from collections.abc import Sequence
from datetime import timedelta

from orchestrator.model.candidate import Candidate
from tpuyard.models.request import TpuRequest

# What is built into the hosts, or has already run on them.
_MUST_MATCH = (
    "project",
    "slices",
    "runtime_version",
    "reservation",
    "service_account",
    "network",
    "subnetwork",
    "internal_ips",
    "tags",
    "node",
    "metadata",
    "startup_script",
)


def match(
    made: TpuRequest, got: Candidate, wanted: TpuRequest, candidates: Sequence[Candidate], waited: timedelta
) -> Candidate | None:
    """The candidate of `wanted` that the hardware is, if any. It was `got` for the request `made`."""
    has = got.applied_to(made)
    for candidate in candidates:
        is_same_place = (candidate.pool, candidate.api) == (got.pool, got.api)
        is_alike = is_same_place and wanted.queued in (None, got.queued)
        if is_alike and candidate.after_seconds <= waited.total_seconds():
            needs = candidate.applied_to(wanted)
            if all(getattr(has, name) == getattr(needs, name) for name in _MUST_MATCH):
                return candidate
    return None
