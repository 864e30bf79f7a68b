"""Why a call to Google, or one of its operations, failed."""

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    # Try again here.
    TRANSIENT = "transient"
    RATE_LIMIT = "rate_limit"
    NAME_TAKEN = "name_taken"
    QUEUE_REFUSED = "queue_refused"  # a queue that we chose ourselves, so a plain create comes next
    # Try again here, and blame no zone.
    UNAUTHENTICATED = "unauthenticated"
    UNAVAILABLE = "google_unavailable"
    # Try elsewhere, and here again later.
    STOCKOUT = "stockout"
    QUOTA = "quota"
    UNREACHABLE = "unreachable"
    # Try elsewhere: the place does not have this hardware for this project.
    NOT_IN_ZONE = "not_in_zone"
    NOT_IN_REGION = "not_in_region"
    # Try elsewhere: the place will not take this request, but may take others.
    REFUSED = "refused"
    REFUSED_IN_REGION = "refused_in_region"
    NOT_FOUND = "not_found"
    # Give up: no place would answer otherwise.
    REJECTED = "rejected"


OUTAGES = (Cause.UNAUTHENTICATED, Cause.UNAVAILABLE)
"""Failures that say nothing about the request or its zone."""
PASSING = (Cause.TRANSIENT, Cause.RATE_LIMIT, *OUTAGES)
"""Failures after which the same call may well work."""


@dataclass(frozen=True)
class Failure:
    cause: Cause
    message: str
    """Google's words, and our hint."""
    unknown_outcome: bool = False
    """From a call: it may have taken effect, or may still."""


FORGOTTEN = Failure(Cause.NOT_FOUND, "Google no longer has this operation.")


class CloudError(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure
