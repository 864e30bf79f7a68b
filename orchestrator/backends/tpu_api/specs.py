"""From a request to Google's messages. They are of v2 whenever they fit, and else of v2alpha1."""

import math
from datetime import timedelta
from typing import Any

from google.cloud import tpu_v1, tpu_v2, tpu_v2alpha1
from google.protobuf.json_format import ParseDict, ParseError

from orchestrator.backends.flex_start import run_seconds
from orchestrator.backends.tpu_api.listing import RUN_SECONDS_KEY, Message, enum_name
from orchestrator.model import hardware
from orchestrator.model.errors import Invalid
from orchestrator.model.resource import MAKER_KEYS, Address, Edit
from tpuyard.models.request import FLEX_START, TpuRequest

# What `node` may set: the inputs of Google's Node that have no request field of their own.
_EXTRAS: dict[str, set[str] | None] = {
    "accelerator_config": None,
    "autocheckpoint_enabled": None,
    "boot_disk_config": None,
    "cidr_block": None,
    "data_disks": None,
    "network_config": {"can_ip_forward", "queue_count"},
    "network_configs": None,
    "service_account": {"scope"},
    "shielded_instance_config": None,
}
_V1_EXTRAS: dict[str, set[str] | None] = {"cidr_block": None, "use_service_networking": None}
_ONLY_IN_ALPHA = {"autocheckpoint_enabled", "boot_disk_config"}


def check_extras(request: TpuRequest) -> None:
    """Refuses a `node` that Google would not understand, or that would get round another field."""
    try:
        node = _extras(request)
    except (ParseError, TypeError, ValueError, OverflowError) as error:
        raise Invalid({"node": str(error).splitlines()[0][:300]}) from None
    allowed = _V1_EXTRAS if request.tensorflow_version else _EXTRAS
    for name in _fields_set(node):
        parts = allowed.get(name)
        if name not in allowed or (parts and not _fields_set(getattr(node, name)) <= parts):
            raise Invalid({f"node.{name}": "is set by Google, or has a request field of its own"})
    given = _fields_set(node)
    one_network = request.network or request.subnetwork or request.internal_ips or "network_config" in given
    if "network_configs" in given and one_network:
        raise Invalid({"node.network_configs": "cannot be mixed with the settings of a single network"})
    if "accelerator_config" in given and not _matches(node.accelerator_config, request.accelerator_type):
        raise Invalid({"node.accelerator_config": f"type and topology must match {request.accelerator_type}"})


def node_message(request: TpuRequest, our_labels: dict[str, str]) -> Message:
    """The request's Node, in the version that can hold it."""
    node = _extras(request, tpu_v2alpha1 if needs_alpha(request) else tpu_v2)
    node.description = request.description
    node.labels.update(request.labels | our_labels)
    if request.provisioning_model != "on_demand" and not request.queued:
        setattr(node.scheduling_config, request.provisioning_model, True)
    if request.tensorflow_version:
        node.accelerator_type = request.accelerator_type
        node.tensorflow_version = request.tensorflow_version
        node.network = request.network or ""
        return node
    if not node.HasField("accelerator_config"):
        node.accelerator_type = request.accelerator_type
    node.runtime_version = request.runtime_version or ""
    node.tags.extend(request.tags)
    node.metadata.update(request.metadata)
    if request.queued:  # Google may leave the labels out of its replies about a queued resource
        node.metadata.update({key: value for key, value in our_labels.items() if key in MAKER_KEYS})
    if request.provisioning_model == FLEX_START:
        node.metadata[RUN_SECONDS_KEY] = str(run_seconds(request))
    if request.service_account:
        node.service_account.email = request.service_account
    if not node.network_configs:
        node.network_config.network = request.network or ""
        node.network_config.subnetwork = request.subnetwork or ""
        node.network_config.enable_external_ips = not request.internal_ips  # on by default, as in gcloud
    return node


def edited(node: Message, edit: Edit) -> Message:
    """A v2 Node with the edited fields."""
    return tpu_v2.Node.pb()(**{name: edit.applied(name, getattr(node, name)) for name in edit.after})


def named_in_node(request: TpuRequest) -> list[str]:
    """The networks, disks and keys that the request's `node` names."""
    if not request.node or request.tensorflow_version:
        return []
    node = _extras(request)
    names = [name for config in node.network_configs for name in (config.network, config.subnetwork)]
    names += [disk.source_disk for disk in node.data_disks]
    return [*names, node.boot_disk_config.customer_encryption_key.kms_key_name]


def writable_disks(request: TpuRequest) -> list[str]:
    disks = _extras(request).data_disks if request.node and not request.tensorflow_version else []
    return [disk.source_disk for disk in disks if enum_name(disk, "mode") != "READ_ONLY"]


def needs_alpha(request: TpuRequest) -> bool:
    if request.queued and request.provisioning_model in ("preemptible", FLEX_START):
        return True
    return bool(request.node and _fields_set(_extras(request)) & _ONLY_IN_ALPHA)


def queued_message(address: Address, request: TpuRequest, node: Message, wait: timedelta) -> dict[str, Any]:
    spec: dict[str, Any] = {"parent": address.parent, "node": node}
    if request.slices == 1:
        spec["node_id"] = address.name
    else:
        several = "multi_node_params" if needs_alpha(request) else "multislice_params"
        spec[several] = {"node_count": request.slices, "node_id_prefix": address.name}
    reservation = request.reservation or "-"
    if "/" not in reservation:
        reservation = f"{address.parent}/reservations/{reservation}"
    tiers: dict[str, dict[str, Any]] = {
        "on_demand": {},
        FLEX_START: {},
        "spot": {"spot": {}},
        "preemptible": {"best_effort": {}},
        "reserved": {"reservation_name": reservation},
    }
    return {
        "tpu": {"node_spec": [spec]},
        "queueing_policy": {"valid_until_duration": {"seconds": max(1, math.ceil(wait.total_seconds()))}},
        **tiers[request.provisioning_model],
    }


def _extras(request: TpuRequest, version: Any = tpu_v2alpha1) -> Message:
    node = (tpu_v1 if request.tensorflow_version else version).Node.pb()()
    return ParseDict(request.node, node) if request.node else node


def _fields_set(message: Message) -> set[str]:
    return {field.name for field, _ in message.ListFields()}


def _matches(config: Message, accelerator_type: str) -> bool:
    sides = config.topology.split("x")
    return (
        enum_name(config, "type_").replace("_", "").lower() == hardware.family(accelerator_type)
        and len(sides) <= 3
        and all(side.isdecimal() and len(side) < 5 for side in sides)
        and math.prod(map(int, sides)) == hardware.chips(accelerator_type)
    )
