"""One table sorts Google's errors, whether they come from a call, an operation or a queued resource."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from google.rpc.code_pb2 import (
    ABORTED,
    ALREADY_EXISTS,
    CANCELLED,
    DATA_LOSS,
    DEADLINE_EXCEEDED,
    FAILED_PRECONDITION,
    INTERNAL,
    INVALID_ARGUMENT,
    NOT_FOUND,
    OUT_OF_RANGE,
    PERMISSION_DENIED,
    RESOURCE_EXHAUSTED,
    UNAUTHENTICATED,
    UNAVAILABLE,
    UNIMPLEMENTED,
    UNKNOWN,
)


class Cause(StrEnum):
    # Try again here.
    TRANSIENT = "transient"
    RATE_LIMIT = "rate_limit"
    NAME_TAKEN = "name_taken"
    # Try elsewhere, and here again later.
    STOCKOUT = "stockout"
    QUOTA = "quota"
    UNREACHABLE = "unreachable"
    # Try elsewhere: waiting cannot help.
    NOT_IN_ZONE = "not_in_zone"
    NOT_IN_REGION = "not_in_region"
    # Give up.
    REJECTED = "rejected"
    NOT_FOUND = "not_found"


class Rule(NamedTuple):
    cause: Cause
    hint: str = ""


_NO_QUOTA = "Waiting will not help: ask Google for this quota, or choose another zone or type."

# Google reuses codes (a stockout can be 8 or 9, a barred zone looks like an IAM fault): words come first.
_BY_WORDS = {
    r"per ?minute|rate limit": Rule(Cause.RATE_LIMIT),
    r"no more capacity|insufficient (reserved )?capacity": Rule(Cause.STOCKOUT),
    r"quota.*limit:? 0 in region": Rule(Cause.NOT_IN_REGION, _NO_QUOTA),
    r"quota.*limit:? 0 in zone": Rule(Cause.NOT_IN_ZONE, _NO_QUOTA),
    r"quota.*(exceeded|exhausted)|you have reached \S+ limit": Rule(
        Cause.QUOTA, "Dead queued resources hold quota too: look at the strays."
    ),
    r"(was not found|is not available) in zone|requested zone .* is not supported"
    r"|not supported for accelerator type": Rule(
        Cause.NOT_IN_ZONE, "Check the type's spelling (v5e is v5litepod) and which zones offer it."
    ),
    r"permission to submit requests into this queue|permission denied on 'locations/"
    r"|location \S+ is not found or access is unauthorized": Rule(
        Cause.NOT_IN_ZONE, "This project may not use that zone."
    ),
    r"while in state PREEMPTED|unable to queue the operation": Rule(Cause.TRANSIENT),
    r"API has not been used in project": Rule(
        Cause.REJECTED, "Run: gcloud services enable tpu.googleapis.com"
    ),
    r"denied when trying to access the customer project": Rule(
        Cause.REJECTED, "Give the TPU service agent the role roles/cloudtpu.serviceAgent."
    ),
    r"request to provision TPU Node has been denied": Rule(
        Cause.REJECTED, "Google no longer makes v1 TPU Nodes: leave out tensorflow_version."
    ),
}
_BY_CODE = {
    ALREADY_EXISTS: Rule(Cause.NAME_TAKEN),
    NOT_FOUND: Rule(Cause.NOT_FOUND),
    RESOURCE_EXHAUSTED: Rule(Cause.STOCKOUT),
    INVALID_ARGUMENT: Rule(Cause.REJECTED),
    FAILED_PRECONDITION: Rule(Cause.REJECTED),
    OUT_OF_RANGE: Rule(Cause.REJECTED),
    UNIMPLEMENTED: Rule(Cause.REJECTED),
    PERMISSION_DENIED: Rule(Cause.REJECTED, "Run `tpuyard doctor` to check the service's permissions."),
    UNAUTHENTICATED: Rule(Cause.TRANSIENT, "Run `tpuyard doctor` to check the service's credentials."),
}
_UNANSWERED = {CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, ABORTED, INTERNAL, UNAVAILABLE, DATA_LOSS}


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


def classify(code: int, message: str) -> Failure:
    words = re.sub(r" ?\[EID: 0x\w+\]|\x00", "", message[:2000]).strip() or f"gRPC status {code}"
    by_words = (rule for pattern, rule in _BY_WORDS.items() if re.search(pattern, words, re.IGNORECASE))
    rule = next(by_words, _BY_CODE.get(code, Rule(Cause.TRANSIENT)))
    sentence = words if words.endswith(".") else f"{words}."
    return Failure(rule.cause, f"{sentence} {rule.hint}".strip(), code in _UNANSWERED)
