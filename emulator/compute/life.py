"""The life of an instance or a slice, where it differs from a node's. Either is kept as one `Node`."""

from emulator import nodes, operations, protos, supply
from emulator.compute.call import ComputeCall
from emulator.compute.specs import Asked
from emulator.errors import ApiError
from emulator.http import Json
from emulator.names import Name
from emulator.records import GONE, Machines, Node
from emulator.state import State

PENDING = "PENDING"


def new(state: State, call: ComputeCall, asked: Asked, machines: Machines) -> Node:
    """Adds it in CREATING, holding neither quota nor capacity."""
    properties = machines.properties
    interface: Json = next(iter(properties.get("networkInterfaces", [])), {})
    message = protos.Node(network_config={"enable_external_ips": bool(interface.get("accessConfigs"))})
    set_labels(message, properties.get("labels", {}))
    set_metadata(message, properties.get("metadata", {}))
    message.tags.extend(properties.get("tags", {}).get("items", []))
    machines.run_seconds = asked.run_seconds
    name = Name(call.project, call.zone, call.collection, call.body["name"], scope="zones")
    node = nodes.new(state, name, message, asked.place, "v2alpha1", quota={})
    node.machines = machines
    return node


def set_labels(message: protos.Message, labels: Json) -> None:
    message.labels.clear()
    message.labels.update(labels)


def set_metadata(message: protos.Message, metadata: Json) -> None:
    message.metadata.clear()
    message.metadata.update({item["key"]: item.get("value", "") for item in metadata.get("items", [])})


def build(state: State, node: Node) -> ApiError | None:
    """Starts to build it, or tells what it lacks."""
    try:
        quota = supply.quota_for(state, node.place, api="ComputeEngine")
    except ApiError as error:
        return error
    if not (capacity := supply.capacity_for(state, node.place)):
        return supply.stockout(state, node.place)
    node.quota = quota
    state.used.update(quota)
    supply.take_capacity(state, node, capacity)
    node.timers.pop("stop_waiting", None)
    nodes.pass_through(state, node, "CREATING", state.conditions_for(node.place).build_seconds, "READY")
    return None


def wait(state: State, node: Node, lack: ApiError) -> None:
    assert node.machines
    node.state, node.machines.lack = PENDING, lack
    state.note(PENDING, node.name)
    state.pending[node.name] = node
    state.changed(node)


def admit(state: State) -> None:
    """Gives free capacity and quota to those who wait, oldest first."""
    lacks: dict[object, ApiError] = {}
    for node in list(state.pending.values()):
        lack = (lacks.get(node.place) or build(state, node)) if node.state == PENDING else None
        if not lack:
            del state.pending[node.name]
        elif node.machines:
            lacks[node.place] = node.machines.lack = lack


def stop_waiting(state: State, node: Node) -> None:
    assert node.machines
    nodes.enter(state, node, GONE)
    operations.finish(state, node, node.machines.lack)


def end_run(state: State, node: Node) -> None:
    """A time limit deletes the VMs. A group stays, with none."""
    assert node.machines
    if node.machines.group:
        node.machines.emptied = True
        nodes.force(state, node, "TERMINATED")
    else:
        nodes.begin_delete(state, node, state.conditions_for(node.place).delete_seconds)
        operations.note(state, node, "compute.instances.deferredDelete")
