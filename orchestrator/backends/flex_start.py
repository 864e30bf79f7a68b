"""How long we ask Google to run a flex-start TPU."""

import math

from tpuyard.models.fields import parse_duration
from tpuyard.models.request import TpuRequest

SHORTEST_RUN_SECONDS = 600  # Google's. Our own expiry ends a TPU with a shorter ttl.


def run_seconds(request: TpuRequest) -> int:
    return max(SHORTEST_RUN_SECONDS, math.ceil(parse_duration(request.ttl).total_seconds()))
