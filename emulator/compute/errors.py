"""Errors in Compute Engine's form and, where those are known, its words."""

import re
from typing import NamedTuple

from emulator.errors import ApiError
from emulator.http import Json, http_status


class Wording(NamedTuple):
    status: int
    reason: str
    message: str = ""  # If it differs from the TPU API's.


_NO_RESOURCES = "does not have enough resources available to fulfill the request."
_BY_CASE = {
    "stockout": Wording(503, "zoneResourcePoolExhausted", "The zone '{parent}' " + _NO_RESOURCES),
    "reservation_full": Wording(503, "zoneResourcePoolExhausted", "The reservation " + _NO_RESOURCES),
    "quota": Wording(
        403, "quotaExceeded", "Quota 'TPUS_PER_TPU_FAMILY' exceeded.  Limit: {limit}.0 in region {region}."
    ),
    "compute_quota": Wording(
        403, "quotaExceeded", "Quota 'IN_USE_ADDRESSES' exceeded.  Limit: 8.0 in region {region}."
    ),
    "rate_limit": Wording(403, "rateLimitExceeded", "Rate Limit Exceeded"),
    "type_not_in_zone": Wording(
        400,
        "invalid",
        "Invalid value for field 'resource.machineType'. The machine type does not exist in zone '{zone}'.",
    ),
    "zone_unsupported": Wording(400, "invalid", "Invalid value for field 'zone': '{zone}'. Unknown zone."),
    "bad_subnetwork": Wording(
        400,
        "invalid",
        "Invalid value for field 'resource.networkInterfaces[0].subnetwork'. "
        "The referenced subnetwork resource cannot be found.",
    ),
    "iam": Wording(403, "forbidden", "Required 'compute.instances.create' permission for '{name}'"),
    "api_disabled": Wording(
        403, "accessNotConfigured", "Compute Engine API has not been used in this project or it is disabled."
    ),
    "already_exists": Wording(409, "alreadyExists", "The resource '{name}' already exists"),
    "not_found": Wording(404, "notFound", "The resource '{name}' was not found"),
    "busy": Wording(400, "resourceNotReady", "The resource '{name}' is not ready"),
    "internal": Wording(500, "internalError", "Internal error. Please try again or contact Google Support."),
}
_BY_CASE["tier_not_in_zone"] = _BY_CASE["type_not_in_zone"]
_BY_CASE["preempted"] = _BY_CASE["busy"]  # an assumption: Google documents no error for a preempted create
_BY_CODE = {"PERMISSION_DENIED": "forbidden", "UNAVAILABLE": "backendError", "INVALID_ARGUMENT": "invalid"}


def invalid(why: str, reason: str = "invalid") -> ApiError:
    return ApiError("INVALID_ARGUMENT", why, reason)


def refusal(error: ApiError, name: str) -> tuple[int, Json]:
    """As the answer to a call about the resource of that name."""
    status, reason, message = _worded(error, name)
    detail = {"domain": "global", "reason": reason, "message": message}
    return status, {"error": {"code": status, "message": message, "errors": [detail]}}


def outcome(error: ApiError, name: str) -> Json:
    """As the fields of an operation that failed."""
    status, reason, message = _worded(error, name)
    detail = {"code": re.sub("(?<=[a-z])(?=[A-Z])", "_", reason).upper(), "message": message}
    return {"error": {"errors": [detail]}, "httpErrorStatusCode": status}


def _worded(error: ApiError, name: str) -> Wording:
    if wording := _BY_CASE.get(error.case):
        parts, limit = name.split("/"), re.search(r"Limit: (\d+)", error.message)
        zone = "".join(parts[3:4])
        blanks = {"parent": "/".join(parts[:4]), "zone": zone, "region": zone.rpartition("-")[0]}
        return wording._replace(message=wording.message.format(**blanks, name=name, limit=limit and limit[1]))
    status = 412 if error.reason == "conditionNotMet" else http_status(error.code)
    return Wording(status, error.reason or _BY_CODE.get(error.code, error.code), error.message)
