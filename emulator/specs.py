"""Checks on the node that a request describes."""

import math
import re

from emulator import protos, supply
from emulator.catalogue import FAMILIES, RUNTIME_VERSIONS, TENSORFLOW_VERSIONS, TPU_API_TYPES
from emulator.errors import bad_request, known
from emulator.names import Name
from emulator.protos import Message
from emulator.records import Place
from emulator.state import State
from emulator.world import Tier

_ID = re.compile(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
QUEUED_NODE_ID = re.compile(r"[A-Za-z0-9_.~+%-]{1,63}")
_LABEL_KEY = re.compile(r"[a-z][a-z0-9_-]{0,62}")
_LABEL_VALUE = re.compile(r"[a-z0-9_-]{0,63}")
_TOPOLOGY = re.compile(r"[0-9]{1,3}(x[0-9]{1,3}){1,2}")
_FLAGS: tuple[Tier, ...] = ("spot", "preemptible", "reserved")
_BY_SHAPE = {(FAMILIES[each.family].config_type, each.chips): each.name for each in TPU_API_TYPES.values()}
_OUTPUT_FIELDS = (
    "name", "id", "state", "health", "health_description", "symptoms", "create_time", "network_endpoints",
    "queued_resource", "multislice_node", "api_version", "upcoming_maintenance",
)  # fmt: skip


def check_id(field: str, id: str, pattern: re.Pattern[str] = _ID) -> None:
    if not pattern.fullmatch(id):
        raise known("bad_field", field=field, value=id[:100])


def check_editable(node: Message) -> None:
    """Check the fields that an update can change too."""
    if len(node.description) > 512:
        raise bad_request("The description is longer than 512 characters")
    if len(node.labels) > 64:
        raise bad_request("A node can have at most 64 labels")
    for key, value in node.labels.items():
        if not (_LABEL_KEY.fullmatch(key) and _LABEL_VALUE.fullmatch(value)):
            raise known("bad_field", field="Labels", value=f"{key[:100]}={value[:100]}")


def accept(state: State, parent: Name, node: Message, version: str, tier: Tier | None = None) -> Place:
    """Check `node`, drop its output fields, and say what it asks for."""
    for field in _OUTPUT_FIELDS:
        node.ClearField(field)
    check_editable(node)
    field, runtimes = (
        ("TensorflowVersion", TENSORFLOW_VERSIONS)
        if version == "v1"
        else ("RuntimeVersion", RUNTIME_VERSIONS)
    )
    if not node.runtime_version or (state.world.strict and node.runtime_version not in runtimes):
        raise known("bad_field", field=field, value=node.runtime_version[:100])
    if node.HasField("network_config") and node.network_configs:
        raise bad_request("network_config and network_configs cannot both be set")
    flags = [flag for flag in _FLAGS if getattr(node.scheduling_config, flag)]
    if len(flags) > 1:
        raise bad_request(f"A node cannot be both {' and '.join(flags)}")
    place = Place(parent.project, parent.zone, _type(node), tier or (flags[0] if flags else "on_demand"))
    _check_offered(state, place)
    return place


def _type(node: Message) -> str:
    config = node.accelerator_config
    if not (config.type_ or config.topology):
        return str(node.accelerator_type)
    if node.accelerator_type:
        raise bad_request("accelerator_type and accelerator_config cannot both be set")
    chips = math.prod(map(int, config.topology.split("x"))) if _TOPOLOGY.fullmatch(config.topology) else 0
    if type := _BY_SHAPE.get((protos.enum_name(config, "type_"), chips)):
        return type
    raise known("bad_field", field="AcceleratorConfig.Topology", value=config.topology[:100])


def _check_offered(state: State, place: Place) -> None:
    if not place.type:
        raise known("bad_field", field="AcceleratorType", value="")
    if place.type in TPU_API_TYPES and supply.is_offered(state, *place[:4]):
        return
    if place.type not in TPU_API_TYPES or not supply.is_offered(state, *place[:3]):
        raise known("type_not_in_zone", type=place.type[:100], zone=place.zone)
    raise known(
        "tier_not_in_zone",
        type=place.type,
        zone=place.zone,
        preemptible=str(place.tier in supply.PREEMPTIBLE_QUOTA).lower(),
        reserved=str(place.tier == "reserved").lower(),
    )
