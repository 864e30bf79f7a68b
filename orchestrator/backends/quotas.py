"""Telling a quota that is used up from one that could never hold the request."""

import re

from orchestrator.model.failure import Cause, Failure

NO_QUOTA = "Waiting will not help: ask Google for this quota, or choose another zone or type."
ADDRESS_QUOTA = "Each host takes an external address, unless the request sets internal_ips."
HELD_QUOTA = "Dead queued resources hold quota too: look at the strays."


def against_size(failure: Failure, cores: int) -> Failure:
    """Makes a quota failure final if the whole quota is smaller than the request."""
    quota = re.search(r"'TPU\w+'.*Limit:? (\d{1,9}) in (zone|region)", failure.message)
    if failure.cause != Cause.QUOTA or not quota or int(quota[1]) >= cores:
        return failure
    words = failure.message.removesuffix(HELD_QUOTA).strip()
    cause = Cause.REFUSED if quota[2] == "zone" else Cause.REFUSED_IN_REGION
    return Failure(cause, f"{words} The request needs {cores}. {NO_QUOTA}")
