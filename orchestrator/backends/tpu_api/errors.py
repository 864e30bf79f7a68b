"""One table classifies Google's errors, whether they come from a call, an operation or a queued resource."""

import re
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

from orchestrator.backends.credentials import CHECK_CREDENTIALS, CHECK_PERMISSIONS
from orchestrator.backends.quotas import ADDRESS_QUOTA, HELD_QUOTA, NO_QUOTA
from orchestrator.model.failure import Cause, Failure


class Rule(NamedTuple):
    codes: tuple[int, ...]
    words: str
    cause: Cause
    hint: str = ""


_SHORTAGE = (RESOURCE_EXHAUSTED, FAILED_PRECONDITION, INTERNAL, UNAVAILABLE, UNKNOWN)
_INVALID, _DENIED = (INVALID_ARGUMENT,), (PERMISSION_DENIED,)

# Google reuses codes: a stockout can be 8 or 9, and a barred zone looks like an IAM fault. So the first rule
# whose code and words both match decides. Only invalid requests are quoted back with a user's free text, and
# no rule for those slows down or blames anything that other users share, unless it matches from the start.
_RULES = [
    Rule((UNAVAILABLE, UNKNOWN, INTERNAL), "metadata from plugin", Cause.UNAUTHENTICATED, CHECK_CREDENTIALS),
    Rule((UNAUTHENTICATED,), "", Cause.UNAUTHENTICATED, CHECK_CREDENTIALS),
    Rule(_SHORTAGE, r"per ?minute|rate limit", Cause.RATE_LIMIT),
    Rule(_SHORTAGE, r"no more capacity|insufficient (reserved )?capacity", Cause.STOCKOUT),
    Rule(_SHORTAGE, r"quota.*limit:? 0 in region", Cause.NOT_IN_REGION, NO_QUOTA),
    Rule(_SHORTAGE, r"quota.*limit:? 0 in zone", Cause.NOT_IN_ZONE, NO_QUOTA),
    Rule(_SHORTAGE, "IN_USE_ADDRESSES", Cause.QUOTA, ADDRESS_QUOTA),
    Rule(_SHORTAGE, r"quota.*(exceeded|exhausted)|you have reached \S+ limit", Cause.QUOTA, HELD_QUOTA),
    Rule((RESOURCE_EXHAUSTED,), "", Cause.STOCKOUT),
    Rule(_INVALID, r'^[^"]*the field "subnetwork" cannot be', Cause.REFUSED_IN_REGION),
    Rule(
        _INVALID,
        r'^[^"]*((was not found|is not available) in zone|requested zone "[^"]*" is not supported'
        r"|not supported for accelerator type)",
        Cause.NOT_IN_ZONE,
        "Check the type's spelling, and which zones offer it.",
    ),
    Rule(_INVALID, r'^[^"]*while in state PREEMPTED', Cause.TRANSIENT),
    Rule(
        _DENIED,
        r"permission to submit requests into this queue|permission denied on 'locations/"
        r"|location \S+ is not found or access is unauthorized",
        Cause.NOT_IN_ZONE,
        "This project may not use that zone.",
    ),
    Rule(
        _DENIED,
        "API has not been used in project",
        Cause.REJECTED,
        "Run: gcloud services enable tpu.googleapis.com",
    ),
    Rule(
        _DENIED,
        "denied when trying to access the customer project",
        Cause.REJECTED,
        "Give the TPU service agent the role roles/cloudtpu.serviceAgent.",
    ),
    Rule(_DENIED, r"^permission 'tpu\.", Cause.REJECTED, CHECK_PERMISSIONS),
    Rule(_DENIED, "", Cause.REFUSED, CHECK_PERMISSIONS),
    Rule(
        (FAILED_PRECONDITION,),
        "request to provision TPU Node has been denied",
        Cause.REJECTED,
        "Google no longer makes v1 TPU Nodes: leave out tensorflow_version.",
    ),
    Rule((FAILED_PRECONDITION,), "unable to queue the operation", Cause.TRANSIENT),
    Rule((INVALID_ARGUMENT, FAILED_PRECONDITION, OUT_OF_RANGE, UNIMPLEMENTED), "", Cause.REFUSED),
    Rule((ALREADY_EXISTS,), "", Cause.NAME_TAKEN),
    Rule((NOT_FOUND,), "", Cause.NOT_FOUND),
    Rule((UNAVAILABLE, DEADLINE_EXCEEDED), "", Cause.UNAVAILABLE),
]
_OTHERWISE = Rule((), "", Cause.TRANSIENT)
_UNANSWERED = {CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, ABORTED, INTERNAL, UNAVAILABLE, DATA_LOSS}
# Users choose parts of these: a resource's full name, and whatever stands in double quotes.
_USERS_TEXT = re.compile(r'projects/\S+|(?<=").*(?=")')


def classify(code: int, message: str) -> Failure:
    words = re.sub(r" ?\[EID: 0x\w+\]|\x00", "", message[:2000]).strip() or f"gRPC status {code}"
    googles = words if code == INVALID_ARGUMENT else _USERS_TEXT.sub("", words)
    matching = (
        rule for rule in _RULES if code in rule.codes and re.search(rule.words, googles, re.IGNORECASE)
    )
    rule = next(matching, _OTHERWISE)
    sentence = words if words.endswith(".") else f"{words}."
    never_sent = rule.cause == Cause.UNAUTHENTICATED
    return Failure(rule.cause, f"{sentence} {rule.hint}".strip(), code in _UNANSWERED and not never_sent)
