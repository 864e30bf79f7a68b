"""Whether hardware that was made for one request can serve another."""

from collections.abc import Sequence
from datetime import timedelta

from orchestrator.model.candidate import Candidate
from tpuyard.models.request import TpuRequest

# The fields that leave no trace on the hosts, or that follow the run. Every other field must match.
_MAY_DIFFER = {
    *("name", "labels", "description", "protected", "callback_url"),
    *("queued", "race", "on_limit", "max_wait", "on_preemption"),
    *("ttl", "heartbeat_timeout", "idle_timeout", "on_idle", "stop_at", "start_at", "timezone"),
    *("command", "env", "secrets", "retries", "keep_on_failure"),
}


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
            if all(name in _MAY_DIFFER or getattr(has, name) == value for name, value in needs):
                return candidate
    return None
