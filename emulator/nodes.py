"""The life of a node."""

from datetime import UTC, datetime
from ipaddress import IPv4Address

from emulator import operations, protos, supply
from emulator.catalogue import ACCELERATORS, FAMILIES
from emulator.errors import ApiError, known
from emulator.names import Name, project_number
from emulator.protos import Message
from emulator.records import GONE, Node, Place
from emulator.state import State

DEAD = ("PREEMPTED", "TERMINATED")
_PREEMPTIBLE_LIFETIME = 24 * 3600


def new(
    state: State, name: Name, message: Message, place: Place, version: str, quota: dict[str, int]
) -> Node:
    """Add a node in CREATING, with the defaults that Google fills in."""
    accelerator = ACCELERATORS[place.type]
    message.name = str(name)
    message.id = state.random.getrandbits(38) << 24 | state.serial() % 2**24
    message.create_time.FromNanoseconds(protos.nanoseconds(state.now))
    message.api_version = protos.API_VERSIONS[version]
    message.accelerator_type = accelerator.name
    message.accelerator_config.type_ = FAMILIES[accelerator.family].config_type or "TYPE_UNSPECIFIED"
    message.accelerator_config.topology = message.accelerator_config.topology or accelerator.topology
    if not message.network_configs:
        message.network_config.network = message.network_config.network or "default"
    if not message.service_account.email:
        message.service_account.email = (
            f"{project_number(name.project)}-compute@developer.gserviceaccount.com"
        )
    node = Node(name=str(name), message=message, place=place, created_at=state.now, quota=quota)
    state.add(node)
    enter(state, node, "CREATING")
    return node


def enter(state: State, node: Node, new_state: str) -> None:
    node.state = new_state
    state.note(new_state, node.name, ACCELERATORS[node.place.type].chips)
    if new_state in (*DEAD, "STOPPED", GONE):
        supply.free_capacity(state, node)
        node.timers.clear()
    if new_state == GONE:
        state.remove(node)
        return
    node.message.state = new_state
    node.message.health = "HEALTHY" if new_state == "READY" else "HEALTH_UNSPECIFIED"
    state.changed(node)
    if new_state == "READY":
        _start_running(state, node)
    elif new_state in DEAD and node.queued:
        state.at(state.now, "lose_node", state.queued.find(node.queued))


def _start_running(state: State, node: Node) -> None:
    if node.ready_at is None:
        node.ready_at = state.now
        assign_addresses(node)
        if node.machines and node.machines.run_seconds:
            state.at(state.now + node.machines.run_seconds, "end_vm_run", node)
    if "preempt" not in node.timers:
        draw_preemption(state, node)
    if node.place.tier == "preemptible" and "terminate" not in node.timers:
        state.at(state.now + _PREEMPTIBLE_LIFETIME, "terminate", node)


def assign_addresses(node: Node) -> None:
    """One endpoint for each worker and network, worker by worker.

    External addresses come from a range that is never routed.
    """
    message = node.message
    networks = list(message.network_configs) or [message.network_config]
    del message.network_endpoints[:]
    for index, network in enumerate(networks * ACCELERATORS[node.place.type].workers):
        offset = (message.id >> 24) + index
        endpoint = message.network_endpoints.add(
            ip_address=str(IPv4Address(10 << 24 | offset % 2**24)), port=8470
        )
        if network.enable_external_ips:
            endpoint.access_config.external_ip = f"203.0.113.{offset % 254 + 1}"


def draw_preemption(state: State, node: Node) -> None:
    node.timers.pop("preempt", None)
    rate = state.conditions_for(node.place).preemptions_per_hour
    if rate and node.place.tier in ("spot", "preemptible"):
        state.at(state.now + state.random.expovariate(rate / 3600), "preempt", node)


def pass_through(state: State, node: Node, passing: str, span: tuple[float, float], goal: str) -> None:
    """Be in the state `passing` for a while, then in `goal`."""
    if node.state != passing:
        enter(state, node, passing)
    node.goal = goal
    state.after(span, "settle_node", node)


def settle(state: State, node: Node) -> None:
    node.held = node.state == "CREATING" and node.goal == "READY" and state.is_held(node)
    if node.held:
        return
    if node.message.upcoming_maintenance.maintenance_status == _ONGOING:
        node.message.ClearField("upcoming_maintenance")
        node.message.health_description = f"The TPU had a maintenance event at {_stamp(state.now)}"
    if node.state != node.goal:
        enter(state, node, node.goal)
    operations.finish(state, node)


def interrupt(state: State, node: Node, error: ApiError | None = None) -> None:
    """Drop whatever the node was in the middle of."""
    node.held = False
    node.timers.pop("settle_node", None)
    operations.finish(state, node, error or ApiError("ABORTED", "The operation was interrupted"))


def force(state: State, node: Node, new_state: str) -> None:
    interrupt(state, node, known("preempted") if new_state == "PREEMPTED" else None)
    enter(state, node, new_state)


def preempt(state: State, node: Node) -> None:
    if node.state not in (*DEAD, "STOPPED", "DELETING"):
        force(state, node, "PREEMPTED")
        if node.machines and node.machines.goes_when_preempted:
            operations.note(state, node, "compute.instances.preempted")
            begin_delete(state, node, state.conditions_for(node.place).delete_seconds)


def terminate(state: State, node: Node) -> None:
    force(state, node, "TERMINATED")


def begin_delete(state: State, node: Node, span: tuple[float, float]) -> None:
    interrupt(state, node)
    node.timers.clear()
    pass_through(state, node, "DELETING", span, GONE)
    if node.queued:
        state.at(state.now, "lose_node", state.queued.find(node.queued))


# Maintenance

PENDING, _ONGOING = 1, 2


def schedule_maintenance(state: State, node: Node, start: float, can_reschedule: bool) -> None:
    notice = node.message.upcoming_maintenance
    notice.type_ = "SCHEDULED"
    notice.maintenance_status = PENDING
    notice.can_reschedule = can_reschedule
    notice.window_start_time = notice.latest_window_start_time = _stamp(start)
    notice.window_end_time = _stamp(start + 4 * 3600)
    state.at(start, "maintain", node)


def maintain(state: State, node: Node) -> None:
    node.timers.pop("maintain", None)
    if node.state != "READY":
        node.message.ClearField("upcoming_maintenance")
        return
    interrupt(state, node)
    pass_through(state, node, "REPAIRING", state.conditions_for(node.place).maintenance_seconds, "READY")
    node.message.upcoming_maintenance.maintenance_status = _ONGOING
    node.message.health = "UNHEALTHY_MAINTENANCE"


def _stamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
