"""Errors, in Google's words where those are known."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

import grpc
from google.rpc import error_details_pb2, status_pb2
from pydantic import AfterValidator

from emulator.protos import Message

BAD = "Cloud TPU received a bad request. "

KNOWN: dict[str, tuple[str, str]] = {
    "stockout": (
        "RESOURCE_EXHAUSTED",
        'There is no more capacity in the zone "{zone}"; you can try in another zone where Cloud TPU Nodes '
        "are offered (see https://cloud.google.com/tpu/docs/regions)",
    ),
    "quota": ("RESOURCE_EXHAUSTED", "Quota limit '{quota}' has been exceeded. Limit: {limit} in {where}."),
    "rate_limit": (
        "RESOURCE_EXHAUSTED",
        "Quota exceeded: Maximum number of CreateNode requests per minute for project {project}.",
    ),
    "compute_quota": (
        "RESOURCE_EXHAUSTED",
        "You have reached IN_USE_ADDRESSES limit. Please request an increase for the 'In-use IP addresses' "
        "quota for Compute Engine API",
    ),
    "reservation_full": (
        "RESOURCE_EXHAUSTED",
        "Insufficient reserved capacity. Contact customer support to increase your reservation.",
    ),
    "type_not_in_zone": ("INVALID_ARGUMENT", BAD + "the accelerator {type} was not found in zone {zone}"),
    "tier_not_in_zone": (
        "INVALID_ARGUMENT",
        "Accelerator type {type} as preemptible ({preemptible}) and reserved ({reserved}) is not available "
        "in zone {zone}, please contact support.",
    ),
    "zone_unsupported": ("INVALID_ARGUMENT", BAD + 'The requested zone "{zone}" is not supported.'),
    "bad_field": (
        "INVALID_ARGUMENT",
        'Cloud TPU received an invalid argument. The field "{field}" cannot be "{value}".',
    ),
    "bad_network": (
        "INVALID_ARGUMENT",
        BAD + 'The field "Network" cannot be "{value}": requested resource not found',
    ),
    "bad_subnetwork": (
        "INVALID_ARGUMENT",
        BAD + 'The field "Subnetwork" cannot be "{subnetwork}": requested resource not found',
    ),
    "no_reservation": ("NOT_FOUND", "Reservation not found in zone {zone}"),
    "preempted": ("INVALID_ARGUMENT", BAD + "update is not supported while in state PREEMPTED"),
    "not_admitted": (
        "PERMISSION_DENIED",
        "User does not have permission to submit requests into this queue for accelerator type "
        '"{type}" in location {zone}.',
    ),
    "zone_barred": ("PERMISSION_DENIED", "Permission denied on 'locations/{zone}' (or it may not exist)."),
    "iam": ("PERMISSION_DENIED", "Permission '{permission}' denied on '{name}'"),
    "service_agent": (
        "PERMISSION_DENIED",
        "Cloud TPU got permissions denied when trying to access the customer project.",
    ),
    "unauthenticated": (
        "UNAUTHENTICATED",
        "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or "
        "other valid authentication credential.",
    ),
    "token_refresh": (  # The caller's own gRPC library says this.
        "UNAVAILABLE",
        "Getting metadata from plugin failed with error: ('invalid_grant: Invalid JWT Signature.')",
    ),
    "api_disabled": (
        "PERMISSION_DENIED",
        "Cloud TPU API has not been used in project {project} before or it is disabled.",
    ),
    "v1_create": ("FAILED_PRECONDITION", "Your request to provision TPU Node has been denied."),
    "already_exists": ("ALREADY_EXISTS", "Resource '{name}' already exists"),
    "not_found": ("NOT_FOUND", "Resource '{name}' was not found"),
    "internal": ("INTERNAL", "an internal error has occurred"),
    "busy": ("ABORTED", "unable to queue the operation"),
    "unavailable": ("UNAVAILABLE", "The service is currently unavailable."),
    "timeout": ("DEADLINE_EXCEEDED", "Deadline Exceeded"),
}
_REASONS = {"zone_barred": "LOCATION_POLICY_VIOLATED", "api_disabled": "SERVICE_DISABLED"}
_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode if code is not grpc.StatusCode.OK}


def _code_name(code: str | int) -> str:
    name = _CODE_NAMES.get(code, "") if isinstance(code, int) else code.strip().upper()
    if name not in _CODE_NAMES.values():
        raise ValueError("must be a gRPC error code, such as UNAVAILABLE or 14")
    return name


Code = Annotated[str | int, AfterValidator(_code_name)]


@dataclass(eq=False)
class ApiError(Exception):
    """What a call, an operation or a queued resource failed with. `code` is a gRPC code's name."""

    code: str
    message: str
    reason: str = ""
    case: str = ""  # Its key in `KNOWN`, by which Compute Engine finds its own words for it.

    def __str__(self) -> str:
        return self.message

    def status(self) -> Message:
        status = status_pb2.Status(code=grpc.StatusCode[self.code].value[0], message=self.message)
        if self.reason:
            status.details.add().Pack(
                error_details_pb2.ErrorInfo(reason=self.reason, domain="googleapis.com")
            )
        return status

    def trailers(self) -> tuple[tuple[str, bytes], ...]:
        return (("grpc-status-details-bin", self.status().SerializeToString()),)


def known(case: str, **blanks: object) -> ApiError:
    code, text = KNOWN[case]
    return ApiError(
        code, text.format_map(defaultdict(lambda: "unknown", blanks)), _REASONS.get(case, ""), case
    )


def bad_request(why: str) -> ApiError:
    return ApiError("INVALID_ARGUMENT", BAD + why)


def not_now(why: str) -> ApiError:
    return ApiError("FAILED_PRECONDITION", why)
