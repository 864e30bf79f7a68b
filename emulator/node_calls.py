"""The RPCs on nodes."""

from google.protobuf.field_mask_pb2 import FieldMask

from emulator import nodes, operations, protos, specs, supply
from emulator.call import Call
from emulator.catalogue import ACCELERATORS, TENSORFLOW_VERSIONS
from emulator.errors import bad_request, known, not_now
from emulator.protos import Message
from emulator.records import GONE, Node
from emulator.state import State
from emulator.views import page_of_records, view

_UPDATABLE = ("description", "tags", "labels", "metadata", "network_config.enable_external_ips", "data_disks")


def get(state: State, call: Call) -> Message:
    return view(state, state.nodes.find(call.name), call.version)


def list_all(state: State, call: Call) -> Message:
    page, token, unreachable = page_of_records(state, call, state.nodes)
    reply = call.reply("ListNodesResponse", next_page_token=token, unreachable=unreachable)
    reply.nodes.extend([view(state, node, call.version) for node in page])
    return reply


def create(state: State, call: Call) -> Message:
    name = call.name.child("nodes", call.request.node_id)
    specs.check_id("NodeId", name.id)
    message = protos.convert(call.request.node, "v2alpha1")
    if call.version == "v1":
        if not state.world.v1_creates:
            raise known("v1_create")
        message.network_config.network = call.request.node.network
    place = specs.accept(state, call.name, message, call.version)
    supply.count_create(state, place)
    state.nodes.refuse_taken(name)
    quota = supply.quota_for(state, place)
    conditions = state.conditions_for(place)

    capacity = supply.capacity_for(state, place)
    error, span, goal = None, conditions.build_seconds, "READY"
    if call.fault and call.suffers("fail_operation"):
        error, span, goal = (
            call.error,
            call.fault_span(conditions.stockout_seconds),
            call.fault.leaves or GONE,
        )
    elif not capacity:
        error, span, goal = supply.stockout(state, place), conditions.stockout_seconds, GONE
        if conditions.node_stockout == "call":
            raise error

    node = nodes.new(state, name, message, place, call.version, quota)
    if capacity and not error:
        supply.take_capacity(state, node, capacity)
    nodes.pass_through(state, node, "CREATING", span, goal)
    return operations.run_on(state, call, node, error)


def delete(state: State, call: Call) -> Message:
    node = state.nodes.find(call.name)
    conditions = state.conditions_for(node.place)
    if node.queued and state.queued.find(node.queued).state == "PROVISIONING":
        raise not_now("DeleteNode is not supported while the node's queued resource is PROVISIONING")
    under_way = "settle_node" in node.timers and node.state in ("DELETING", "STOPPING", "STARTING")
    if under_way or (node.state == "CREATING" and not conditions.delete_while_creating):
        raise known("busy")
    nodes.begin_delete(state, node, conditions.delete_seconds)
    return operations.run_on(state, call, node)


def idle_node(state: State, name: object, verb: str, *states: str) -> Node:
    """The node, if it is in one of these states and no operation is running on it."""
    node = state.nodes.find(str(name))
    if node.state not in states:
        raise not_now(f"{verb} is not supported while in state {node.state}")
    if node.operation:
        raise known("busy")
    return node


def _act(state: State, call: Call, node: Node, passing: str, goal: str) -> Message:
    nodes.pass_through(state, node, passing, state.conditions_for(node.place).action_seconds, goal)
    return operations.run_on(state, call, node)


def stop(state: State, call: Call) -> Message:
    node = idle_node(state, call.name, "stop", "READY")
    if node.queued:
        raise bad_request("StopNode is not supported on a node of a queued resource")
    if ACCELERATORS[node.place.type].workers > 1:
        raise bad_request("StopNode is not supported on pod nodes")
    return _act(state, call, node, "STOPPING", "STOPPED")


def start(state: State, call: Call) -> Message:
    node = idle_node(state, call.name, "start", "STOPPED")
    if node.place.tier == "spot":
        raise bad_request("StartNode is not supported on a spot node")
    if capacity := supply.capacity_for(state, node.place):
        supply.take_capacity(state, node, capacity)
        return _act(state, call, node, "STARTING", "READY")
    nodes.pass_through(state, node, "STARTING", state.conditions_for(node.place).stockout_seconds, "STOPPED")
    return operations.run_on(state, call, node, supply.stockout(state, node.place))


def update(state: State, call: Call) -> Message:
    node = idle_node(state, call.name, "update", "READY", "STOPPED")
    paths = list(call.request.update_mask.paths)
    if not paths or not set(paths) <= set(_UPDATABLE):
        raise bad_request(f"update_mask must name some of {', '.join(_UPDATABLE)}")
    wanted = protos.convert(call.request.node, "v2alpha1")
    wanted.network_config.SetInParent()  # Or the merge could not turn external addresses off.
    updated = protos.convert(node.message, "v2alpha1")
    FieldMask(paths=paths).MergeMessage(wanted, updated, replace_repeated_field=True)
    specs.check_editable(updated)
    node.message = updated
    nodes.assign_addresses(node)
    return _act(state, call, node, node.state, node.state)


def reimage(state: State, call: Call) -> Message:
    node = idle_node(state, call.name, "reimage", "READY")
    version = call.request.tensorflow_version
    if node.message.api_version != protos.API_VERSIONS["v1"]:
        raise bad_request("ReimageNode is not supported on a TPU VM")
    if not version or (state.world.strict and version not in TENSORFLOW_VERSIONS):
        raise known("bad_field", field="TensorflowVersion", value=version[:100])
    node.message.runtime_version = version
    return _act(state, call, node, "REIMAGING", "READY")


def _workers(node: Node, worker_ids: list[str]) -> list[int]:
    workers = {str(worker): worker for worker in range(ACCELERATORS[node.place.type].workers)}
    for id in worker_ids:
        if id not in workers:
            raise known("bad_field", field="WorkerIds", value=id[:100])
    return [workers[id] for id in worker_ids or workers]


def guest_attributes(state: State, call: Call) -> Message:
    node = state.nodes.find(call.name)
    query = call.request.query_path
    namespace, _, key = query.partition("/")
    reply = call.reply("GetGuestAttributesResponse")
    for worker in _workers(node, call.request.worker_ids):
        items = reply.guest_attributes.add(query_path=query).query_value.items
        own = (
            {"deviceInfo/hostname": f"t1v-n-{node.message.id >> 31:08x}-w-{worker}"} if node.ready_at else {}
        )
        for path, value in sorted((own | node.guest_attributes.get(worker, {})).items()):
            its_namespace, _, its_key = path.partition("/")
            if namespace in ("", its_namespace) and key in ("", its_key):
                items.add(namespace=its_namespace, key=its_key, value=value)
    return reply


def simulate_maintenance(state: State, call: Call) -> Message:
    node = idle_node(state, call.name, "simulateMaintenanceEvent", "READY")
    _workers(node, call.request.worker_ids)
    nodes.maintain(state, node)
    return operations.run_on(state, call, node)


def due_for_maintenance(state: State, name: object) -> Node:
    node = idle_node(state, name, "performMaintenance", "READY")
    accelerator, notice = ACCELERATORS[node.place.type], node.message.upcoming_maintenance
    if accelerator.family in ("v2", "v3") or accelerator.cores < 8:
        raise bad_request(f"PerformMaintenance is not supported on {accelerator.name}")
    if notice.maintenance_status != nodes.PENDING or not notice.can_reschedule:
        raise not_now(f"'{node.name}' has no pending maintenance that can be rescheduled")
    return node


def perform_maintenance(state: State, call: Call) -> Message:
    """The operation ends as soon as the work has begun."""
    node = due_for_maintenance(state, call.name)
    nodes.maintain(state, node)
    return operations.done_at_once(state, call, node)
