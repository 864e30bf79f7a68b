"""Google's messages as raw protobuf, and conversion between the API's versions.

State is kept in v2alpha1 messages, which have the most fields.
"""

from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, Literal, TypeAlias

Message: TypeAlias = Any  # The classes are built at run time, so they have no static types.
Version = Literal["v1", "v2", "v2alpha1"]

API_VERSIONS = {"v1": 2, "v2alpha1": 3, "v2": 4}  # As values of `Node.api_version`.

_OTHER_NAME = {
    "multislice_params": "multi_node_params",
    "multi_node_params": "multislice_params",
    "tensorflow_version": "runtime_version",
    "runtime_version": "tensorflow_version",
}


@cache
def message_class(version: str, name: str) -> Message:
    return getattr(import_module(f"google.cloud.tpu_{version}"), name).pb()


Node = message_class("v2alpha1", "Node")
QueuedResource = message_class("v2alpha1", "QueuedResource")


def enum_name(message: Message, field: str) -> str:
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    value = values.get(getattr(message, field))
    return str(value.name) if value else ""


def convert(source: Message, version: str) -> Message:
    """A copy of `source` in another version, without the fields which that version lacks."""
    target = message_class(version, source.DESCRIPTOR.name)()
    _copy(source, target)
    return target


def _copy(source: Message, target: Message) -> None:
    """Copy by field name, as the versions number their fields differently."""
    if type(source) is type(target):
        target.CopyFrom(source)
        return
    target.SetInParent()
    fields = target.DESCRIPTOR.fields_by_name
    for field, value in source.ListFields():
        twin = fields.get(field.name) or fields.get(_OTHER_NAME.get(field.name, ""))
        if twin is None or twin.type != field.type:
            continue
        if field.message_type is None and not field.is_repeated:
            setattr(target, twin.name, value)
            continue
        into = getattr(target, twin.name)
        if field.message_type is None:
            into.extend(value)
        elif not field.is_repeated:
            _copy(value, into)
        elif field.message_type.GetOptions().map_entry:
            into.update(value)
        else:
            for item in value:
                _copy(item, into.add())


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
