"""Records as the messages of one version, singly and in pages."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import TypeVar

from emulator import protos
from emulator.call import Call
from emulator.errors import bad_request
from emulator.protos import Message
from emulator.records import Resource
from emulator.state import State
from emulator.table import R, Table

T = TypeVar("T")


def view(state: State, resource: Resource, version: str) -> Message:
    """Converted once for each change, however often it is read."""
    if version not in resource.views:
        resource.views[version] = in_version(state, resource.message, version)
    return resource.views[version]


def in_version(state: State, kept: Message, version: str) -> Message:
    message = protos.convert(kept, version)
    if isinstance(kept, protos.Node) and version != "v2" and kept.api_version == protos.API_VERSIONS["v2"]:
        message.ClearField("api_version")  # The other versions have no word for it.
    if version == "v1":
        message.network = kept.network_config.network
        message.service_account = kept.service_account.email
    if isinstance(kept, protos.Node):
        if not state.world.creating_ids and version != "v1" and protos.enum_name(kept, "state") == "CREATING":
            message.id = 0
    elif not state.world.queued_labels:
        for spec in message.tpu.node_spec:
            spec.node.labels.clear()
    return message


def page_of_records(state: State, call: Call, table: Table[R]) -> tuple[list[R], str, list[str]]:
    """A page, the next one's token and the unreachable zones.

    A token holds the last name given, so records that come and go never shift the rest.
    """
    size, after = _page_size(state, call), _token(call)
    found: list[R] = []
    unreachable = []
    for zone in sorted(state.zones) if call.name.zone == "-" else [call.name.zone]:
        access = state.conditions(call.name.project, zone).access
        if access == "unreachable":
            unreachable.append(zone)
        elif access == "open":
            found += table.under(
                f"projects/{call.name.project}/locations/{zone}/", after, size + 1 - len(found)
            )
    return found[:size], _encode(call, found[size - 1].name) if len(found) > size else "", unreachable


def page_of_values(state: State, call: Call, values: Sequence[T]) -> tuple[Sequence[T], str]:
    """A page of a list that does not change, and the next one's token."""
    start = _token(call) or "0"
    if not start.isdecimal():
        raise bad_request("Invalid page token")
    end = int(start) + _page_size(state, call)
    return values[int(start) : end], _encode(call, str(end)) if end < len(values) else ""


def _page_size(state: State, call: Call) -> int:
    if call.request.page_size < 0:
        raise bad_request("page_size must not be negative")
    return int(min(call.request.page_size or state.world.page_size, state.world.page_size))


def _scope(call: Call) -> str:
    return f"{call.endpoint.rpc.method} {call.name} "


def _encode(call: Call, position: str) -> str:
    return urlsafe_b64encode((_scope(call) + position).encode()).decode()


def _token(call: Call) -> str:
    if not call.request.page_token:
        return ""
    try:
        text = urlsafe_b64decode(call.request.page_token).decode()
    except ValueError:
        text = ""
    if not text.startswith(_scope(call)):
        raise bad_request("Invalid page token")
    return text.removeprefix(_scope(call))
