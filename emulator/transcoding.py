"""Between JSON and the API's messages."""

import re
from typing import Any

from google.protobuf import descriptor_pool, json_format
from google.protobuf.duration_pb2 import Duration

from emulator import protos
from emulator.call import Endpoint
from emulator.errors import ApiError, bad_request
from emulator.operations import COMMON_METADATA
from emulator.protos import Message

_STANDARD_QUERY = ("alt", "prettyPrint", "fields", "key", "quotaUser", "access_token")
# The service has these, but the Python client's messages lack them in some or all versions.
_NEWER_FIELDS = (
    "provisioningModel",
    "runDuration",
    "reservationName",
    "terminationTimestamp",
    "upcomingMaintenance",
    "bootDiskConfig",
)
_WEEK = 7 * 86_400


def to_request(endpoint: Endpoint, name: str, query: dict[str, str], body: dict[str, Any]) -> Message:
    request, field = endpoint.request_class(), endpoint.rpc.body
    fields: dict[str, Any] = {
        _camel(key): value for key, value in query.items() if key not in _STANDARD_QUERY and key[:1] != "$"
    }
    if "force" in fields:
        fields["force"] = {"true": True, "false": False}.get(fields["force"].lower(), fields["force"])
    if "updateMask" in fields:
        fields["updateMask"] = _camel(fields["updateMask"])
    if field:
        fields |= body if field == "*" else {_camel(field): body}
    _parse(fields, request)
    holder, _, name_field = endpoint.name_field.rpartition(".")
    setattr(getattr(request, holder) if holder else request, name_field, name)
    return request


def _parse(fields: Any, message: Message) -> None:
    try:
        json_format.ParseDict(_fitted(fields, message.DESCRIPTOR), message)
    except (json_format.ParseError, ValueError, TypeError) as error:
        raise ApiError("INVALID_ARGUMENT", f"Invalid JSON payload received. {str(error)[:500]}") from None


def _fitted(value: Any, descriptor: Any) -> Any:
    """`value` without the newer fields that this message lacks. Other unknown ones stay an error."""
    if isinstance(value, list):
        return [_fitted(item, descriptor) if isinstance(item, dict) else item for item in value]
    if not isinstance(value, dict) or descriptor is None or descriptor.GetOptions().map_entry:
        return value
    fields = {field.json_name: field for field in descriptor.fields}
    fitted = {}
    for key, item in value.items():
        if field := fields.get(_camel(key)):
            fitted[key] = _fitted(item, field.message_type)
        elif _camel(key) not in _NEWER_FIELDS:
            fitted[key] = item
    return fitted


def _camel(text: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), text)


def take_provisioning_model(queued: dict[str, Any]) -> float | None:
    """Restate a queued resource's `provisioningModel` as a tier. For flex-start, give how long it runs."""
    fields = {_camel(key): value for key, value in queued.items()}
    model, run = fields.get("provisioningModel"), fields.get("runDuration")
    if model == "STANDARD" and "spot" in queued:
        raise bad_request("STANDARD provisioning model is incompatible with spot requests")
    if model == "SPOT":
        queued["spot"] = {}
    elif model == "RESERVATION_BOUND":
        queued["guaranteed"] = {"reserved": True}
    if model != "FLEX_START":
        return None
    duration = Duration(seconds=_WEEK)
    if isinstance(run, dict) and (longest := run.get("maxRunDuration") or run.get("max_run_duration")):
        _parse(longest, duration)
    if not 0 < duration.seconds <= _WEEK:
        raise bad_request("A flex-start run lasts at most 7 days")
    return duration.seconds


class _Types:
    """Finds the types inside an Any. Google's common metadata has the same fields as the API's own."""

    def FindMessageTypeByName(self, name: str) -> Any:
        if name == COMMON_METADATA:
            return protos.message_class("v2alpha1", "OperationMetadata").DESCRIPTOR
        return descriptor_pool.Default().FindMessageTypeByName(name)


def to_json(message: Message) -> dict[str, Any]:
    types: Any = _Types()
    return json_format.MessageToDict(message, descriptor_pool=types)
