"""One table classifies Compute Engine's errors, whether they come from a call, an operation or a group."""

import re
from typing import NamedTuple

from orchestrator.backends.credentials import CHECK_CREDENTIALS
from orchestrator.backends.quotas import ADDRESS_QUOTA, NO_QUOTA
from orchestrator.backends.rest import Json
from orchestrator.model.failure import Cause, Failure


class Rule(NamedTuple):
    code: str
    """A pattern for the HTTP status and the reason, such as `403 quotaexceeded`."""
    words: str
    cause: Cause
    hint: str = ""


_PERMISSIONS = "Run `tpuyard doctor --compute` to check the service's permissions."

# The first that matches decides. Users' text can come back in a message, so a rule that slows down or blames
# anything that other users share goes by the code, or matches from the start.
_RULES = [
    Rule("^401", "", Cause.UNAUTHENTICATED, CHECK_CREDENTIALS),
    Rule("^429|ratelimitexceeded|operationrateexceeded", "", Cause.RATE_LIMIT),
    Rule("resourcepoolexhausted", "", Cause.STOCKOUT),
    Rule("quotaexceeded", r"limit: +0(\.0)?(?![.\d]*\d)", Cause.NOT_IN_REGION, NO_QUOTA),
    Rule("quotaexceeded", "IN_USE_ADDRESSES", Cause.QUOTA, ADDRESS_QUOTA),
    Rule("quotaexceeded", "", Cause.QUOTA),
    Rule("resourcenotready|resourceinuse", "", Cause.TRANSIENT),
    Rule("conditionnotmet", "fingerprint", Cause.TRANSIENT),
    Rule("accessnotconfigured", "", Cause.REFUSED, "Run: gcloud services enable compute.googleapis.com"),
    Rule("^400", "^invalid value for field 'zone'", Cause.NOT_FOUND),
    Rule(
        "^400",
        r"^invalid value for field 'resource\.(properties\.)?machinetype'",
        Cause.NOT_IN_ZONE,
        "Check which zones offer the type.",
    ),
    Rule("^400", r"^invalid value for field '[^']*subnetwork'", Cause.REFUSED_IN_REGION),
    Rule("locationpolicyviolated", "", Cause.NOT_IN_ZONE, "This project may not use that zone."),
    Rule("^403|permission", "", Cause.REFUSED, _PERMISSIONS),
    Rule("^404|notfound", "", Cause.NOT_FOUND),
    Rule("alreadyexists", "", Cause.NAME_TAKEN),
    Rule("^409|internalerror", "", Cause.TRANSIENT),
    Rule("^4|conditionnotmet|invalid|unsupported", "", Cause.REFUSED),
    Rule("^50[234]", "", Cause.UNAVAILABLE),
]
_OTHERWISE = Rule("", "", Cause.TRANSIENT)


def classify(status: int, error: Json) -> Failure:
    """A call's error has camelCase reasons, and the others have UPPER_SNAKE codes."""
    first = next(iter(error.get("errors", [])), error)
    code = f"{status} {first.get('reason') or first.get('code')}".replace("_", "").lower()
    words = str(first.get("message") or code)[:2000].replace("\x00", "").strip()
    matching = (rule for rule in _RULES if re.search(rule.code, code) and re.search(rule.words, words, re.I))
    rule = next(matching, _OTHERWISE)
    unanswered = status >= 500 and rule.cause in (Cause.TRANSIENT, Cause.UNAVAILABLE)
    return Failure(rule.cause, f"{words.removesuffix('.')}. {rule.hint}".strip(), unanswered)
