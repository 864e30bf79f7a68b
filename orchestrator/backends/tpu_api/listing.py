"""Google's nodes and queued resources, turned into plain values only when somebody looks at them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta
from hashlib import blake2b
from typing import Any

from orchestrator.backends.kinds import NODE, QUEUED_RESOURCE
from orchestrator.backends.protocol import ABSENT
from orchestrator.backends.tpu_api.errors import classify
from orchestrator.backends.tpu_api.health import trouble
from orchestrator.model import hardware
from orchestrator.model.resource import (
    INTERRUPTIBLE,
    MAKER_KEYS,
    RELEASED_LABEL,
    Address,
    Condition,
    Found,
    Observation,
    Resource,
    last_part,
)
from tpuyard.models.request import FLEX_START
from tpuyard.models.tpus import Endpoint, Maintenance, Node, Symptom

# Raw protobuf messages, which are many times cheaper to read than their proto-plus wrappers.
Message = Any

RUN_SECONDS_KEY = "tpuyard-flex-start-seconds"
"""In the metadata of a flex-start TPU, since nothing else in these messages shows that it is one."""

_NODE_CONDITIONS = {
    "READY": Condition.READY,
    "STOPPED": Condition.STOPPED,
    "DELETING": Condition.LEAVING,
    "PREEMPTED": Condition.DEAD,
    "TERMINATED": Condition.DEAD,
    "UNKNOWN": Condition.DEAD,  # a repair failed
}
_BILLED = ("READY", "RESTARTING", "REIMAGING", "REPAIRING")
_QUEUED_CONDITIONS = {
    "CREATING": Condition.SUBMITTED,
    "ACCEPTED": Condition.QUEUED,
    "WAITING_FOR_RESOURCES": Condition.QUEUED,
    "DELETING": Condition.LEAVING,
    "SUSPENDING": Condition.DYING,
    "SUSPENDED": Condition.DEAD,
    "FAILED": Condition.DEAD,
}


@dataclass
class Listing:
    """The result of reading a whole zone, or one resource in it, by short name."""

    project: str
    zone: str
    nodes: dict[str, Message] = field(default_factory=dict)
    queued: dict[str, Message] = field(default_factory=dict)

    def digest(self, address: Address) -> str:
        """Changes whenever the resource does, and is cheap enough to take of a whole zone at each poll."""
        found = self.nodes_of(address)
        if address.kind == QUEUED_RESOURCE and address.name in self.queued:
            found.append(self.queued[address.name])
        data = b"".join(message.SerializeToString(deterministic=True) for message in found)
        return blake2b(data, digest_size=8).hexdigest() if found else ABSENT

    def observation(self, address: Address) -> Observation:
        nodes = self.nodes_of(address)
        resource = None
        if address.kind == QUEUED_RESOURCE and address.name in self.queued:
            resource = _queued_resource(self.queued[address.name], nodes, len(address.node_names))
        elif address.kind == QUEUED_RESOURCE and nodes:
            resource = replace(_group(nodes[0], nodes), uid=None, condition=Condition.LEAVING)
        elif nodes:
            resource = _group(nodes[0], nodes)
        return Observation(resource, self.digest(address))

    def everything(self) -> list[Found]:
        observed = ((address, self.observation(address).resource) for address in self.addresses())
        return [Found(address, resource) for address, resource in observed if resource]

    def addresses(self) -> Iterator[Address]:
        """Everything here. A queued resource's nodes come with it, even if they outlived it."""
        groups = {name: _node_names(name, queued) for name, queued in self.queued.items()}
        for name, node in self.nodes.items():
            if not node.queued_resource:
                yield Address(self.project, self.zone, NODE, name, (name,))
            elif name not in (group := groups.setdefault(last_part(node.queued_resource), [])):
                group.append(name)
        for name, node_names in groups.items():
            yield Address(self.project, self.zone, QUEUED_RESOURCE, name, tuple(node_names))

    def nodes_of(self, address: Address) -> list[Message]:
        nodes = [self.nodes[name] for name in address.node_names if name in self.nodes]
        maker = address.name if address.kind == QUEUED_RESOURCE else ""
        return [node for node in nodes if last_part(getattr(node, "queued_resource", "")) == maker]


def enum_name(message: Message, name: str) -> str:
    """A value that is newer than our client library has only a number."""
    number = getattr(message, name)
    value = message.DESCRIPTOR.fields_by_name[name].enum_type.values_by_number.get(number)
    return value.name if value else str(number)


def is_waiting(queued: Message) -> bool:
    return _QUEUED_CONDITIONS.get(enum_name(queued.state, "state"), Condition.BUSY).is_waiting


def uid_of(message: Message) -> str:
    """Its id, or else its creation time: a queued resource has no id, and a new node may have none yet."""
    return str(getattr(message, "id", 0) or message.create_time.ToJsonString())


def _has(message: Message, name: str) -> bool:
    """Whether this version of the API has the field."""
    return name in message.DESCRIPTOR.fields_by_name


def _accelerator_type(node: Message) -> str:
    """A node that was asked for by its topology may have only that."""
    if node.accelerator_type or not _has(node, "accelerator_config"):
        return str(node.accelerator_type)
    sides = node.accelerator_config.topology.split("x")
    if not node.accelerator_config.type_ or not all(side.isdecimal() for side in sides):
        return ""
    family = enum_name(node.accelerator_config, "type_").replace("_", "").lower()
    return hardware.type_of(family, math.prod(map(int, sides)))


def _node_condition(state: str, provisioning_model: str) -> Condition:
    if state == "TERMINATED" and provisioning_model not in INTERRUPTIBLE:
        return Condition.DOWN
    return _NODE_CONDITIONS.get(state, Condition.BUSY)


def _node_names(name: str, queued: Message) -> list[str]:
    names = []
    for spec in queued.tpu.node_spec:
        many = spec.multi_node_params if _has(spec, "multi_node_params") else spec.multislice_params
        prefix = many.node_id_prefix or name
        names += [f"{prefix}-{index}" for index in range(many.node_count)] or [spec.node_id or name]
    return names


def _group(example: Message, nodes: list[Message]) -> Resource:
    """Some nodes, described by one of them or by the specification that they share."""
    state = enum_name(example, "state")
    config = example.scheduling_config
    bought = (name for name in ("spot", "preemptible", "reserved") if getattr(config, name, False))
    provisioning_model = next(bought, "on_demand")
    described = tuple(map(_node, nodes))
    return Resource(
        uid=uid_of(example),
        state=state,
        condition=_node_condition(state, provisioning_model),
        labels=dict(example.labels),
        accelerator_type=_accelerator_type(example),
        provisioning_model=provisioning_model,
        created_at=example.create_time.ToDatetime(UTC),
        nodes=described,
        node_conditions=tuple(_node_condition(node.state, provisioning_model) for node in described),
        billed_nodes=sum(node.state in _BILLED for node in described),
        trouble=trouble(described),
        node_uids=tuple(map(uid_of, nodes)),
        marks=tuple(node.labels.get(RELEASED_LABEL, "") for node in nodes),
    )


def _queued_resource(queued: Message, nodes: list[Message], slices: int) -> Resource:
    specs = queued.tpu.node_spec
    spec = (specs[0] if specs else specs.add()).node
    group = _group(spec, nodes)
    state = enum_name(queued.state, "state")
    tiers = {"spot": "spot", "best_effort": "preemptible"}
    reserved = queued.reservation_name or getattr(queued.guaranteed, "reserved", False)
    model = tiers.get(queued.WhichOneof("tier"), "reserved" if reserved else group.provisioning_model)
    run, ends_at = spec.metadata.get(RUN_SECONDS_KEY, ""), None
    if model == "on_demand" and run.isdecimal() and len(run) < 7:
        created = (node.create_time.ToDatetime(UTC) for node in nodes)
        model, ends_at = FLEX_START, min(created) + timedelta(seconds=int(run)) if nodes else None
    conditions = [_node_condition(node.state, model) for node in group.nodes]
    condition = _QUEUED_CONDITIONS.get(state, Condition.BUSY)
    if state == "ACTIVE" and (Condition.DEAD in conditions or len(nodes) < slices):
        condition = Condition.DEAD
    elif state == "ACTIVE" and Condition.DOWN in conditions:
        condition = Condition.DOWN
    elif state == "ACTIVE" and conditions.count(Condition.READY) == slices:
        condition = Condition.READY
    error = queued.state.failed_data.error
    return replace(
        group,
        uid=uid_of(queued),
        labels={key: spec.metadata[key] for key in MAKER_KEYS if key in spec.metadata} | group.labels,
        state=state,
        condition=condition,
        node_conditions=tuple(conditions),
        accelerator_type=(_accelerator_type(nodes[0]) if nodes else "") or group.accelerator_type,
        provisioning_model=model,
        created_at=queued.create_time.ToDatetime(UTC),
        ends_at=ends_at,
        failure=classify(error.code, error.message) if error.code else None,
        refuses_deletion=state == "PROVISIONING",
        ended_by_user=enum_name(queued.state, "state_initiator") == "USER",
    )


def _node(node: Message) -> Node:
    planned = _has(node, "upcoming_maintenance") and node.HasField("upcoming_maintenance")
    # Each host has an endpoint on each network. Like gcloud, we take those on the first network.
    networks = len(getattr(node, "network_configs", ())) or 1
    return Node(
        name=node.name,
        state=enum_name(node, "state"),
        endpoints=[
            Endpoint(
                ip_address=host.ip_address,
                port=host.port,
                external_ip=host.access_config.external_ip or None if _has(host, "access_config") else None,
            )
            for host in node.network_endpoints[::networks]
        ],
        health=enum_name(node, "health") if node.health else None,
        health_description=node.health_description or None,
        symptoms=[
            Symptom(
                type=enum_name(symptom, "symptom_type"),
                details=symptom.details,
                worker_id=symptom.worker_id,
                created_at=symptom.create_time.ToDatetime(UTC),
            )
            for symptom in node.symptoms
        ],
        upcoming_maintenance=_maintenance(node.upcoming_maintenance) if planned else None,
    )


def _maintenance(upcoming: Message) -> Maintenance:
    return Maintenance(
        type=enum_name(upcoming, "type_"),
        status=enum_name(upcoming, "maintenance_status"),
        can_reschedule=upcoming.can_reschedule,
        window_start_time=upcoming.window_start_time,
        window_end_time=upcoming.window_end_time,
    )
