"""The life of a queued resource."""

from emulator import names, nodes, operations, protos, supply
from emulator.errors import ApiError, known
from emulator.records import GONE, Node, Queued
from emulator.state import State


def enter(state: State, queued: Queued, new_state: str, initiator: str = "") -> None:
    if queued.state == "WAITING_FOR_RESOURCES":
        line = state.waiting[queued.place]
        del line[queued.name]
        if not line:
            del state.waiting[queued.place]
    queued.state = new_state
    state.note(new_state, queued.name)
    if new_state == GONE:
        state.remove(queued)
        return
    status = queued.message.state
    if new_state == "SUSPENDED":
        initiator = protos.enum_name(status, "state_initiator")  # Whoever began SUSPENDING.
    status.Clear()
    status.state, status.state_initiator = new_state, initiator or "STATE_INITIATOR_UNSPECIFIED"
    if new_state == "WAITING_FOR_RESOURCES":
        state.waiting.setdefault(queued.place, {})[queued.name] = queued
        state.capacity_changed = True
    else:
        getattr(status, f"{new_state.lower()}_data").SetInParent()
    if new_state == "FAILED" and queued.error:
        status.failed_data.error.CopyFrom(queued.error.status())
    state.changed(queued)


def nodes_of(state: State, queued: Queued) -> list[Node]:
    found = map(state.nodes.by_name.get, queued.nodes)
    return [node for node in found if node and node.queued == queued.name]


def accept(state: State, queued: Queued) -> None:
    """Leave CREATING, or ACCEPTED once the time to start has come."""
    if queued.goal == "FAILED":
        _fail(state, queued, queued.error)
    elif queued.valid_after > state.now:
        enter(state, queued, "ACCEPTED")
        state.at(queued.valid_after, "accept", queued)
    else:
        enter(state, queued, "WAITING_FOR_RESOURCES")
    operations.finish(state, queued)


def expire(state: State, queued: Queued) -> None:
    why = "The queued resource could not be provisioned before its valid-until time"
    _fail(state, queued, ApiError(str(state.world.queue_expiry_code), why))
    operations.finish(state, queued)


def _fail(state: State, queued: Queued, error: ApiError | None) -> None:
    queued.error = error
    queued.timers.clear()
    enter(state, queued, "FAILED")
    state.capacity_changed = True  # Those behind it in the queue may fit.


def admit(state: State) -> None:
    """Give free capacity to those who wait. Each queue is served strictly in order."""
    state.capacity_changed = False
    for place, line in list(state.waiting.items()):
        while line:
            queued = next(iter(line.values()))
            if capacity := supply.capacity_for(state, place, len(queued.nodes)):
                _provision(state, queued, capacity)
            elif state.conditions_for(place).queued_stockout == "fail":
                _fail(state, queued, supply.stockout(state, place))
            else:
                break


def _provision(state: State, queued: Queued, capacity: dict[str, int]) -> None:
    if taken := [name for name in queued.nodes if name in state.nodes.by_name]:
        _fail(state, queued, known("already_exists", name=taken[0]))
        return
    queued.timers.pop("expire", None)
    enter(state, queued, "PROVISIONING")
    own_name, place = names.parse(queued.name), queued.place
    for name, spec in zip(queued.nodes, queued.message.tpu.node_spec, strict=True):
        message = protos.convert(spec.node, "v2alpha1")
        message.queued_resource = f"{own_name.numbered_parent}/queuedResources/{own_name.id}"
        message.multislice_node = len(queued.nodes) > 1
        if place.tier in ("spot", "preemptible", "reserved"):
            setattr(message.scheduling_config, place.tier, True)
        node = nodes.new(state, names.parse(name), message, place, queued.version, quota={})
        node.queued, node.goal = queued.name, "READY"
        supply.take_capacity(state, node, capacity)
    state.after(queued.build_seconds or state.conditions_for(place).build_seconds, "activate", queued)


def activate(state: State, queued: Queued) -> None:
    queued.held = state.is_held(queued)
    if queued.held:
        return
    if queued.error:
        take_down(state, queued, "FAILED", "SERVICE")
        return
    enter(state, queued, "ACTIVE")
    for node in nodes_of(state, queued):
        if node.state == "CREATING":
            nodes.settle(state, node)
            state.changed(node)
    if queued.run_seconds is not None:
        state.at(state.now + queued.run_seconds, "end_run", queued)


def end_run(state: State, queued: Queued) -> None:
    take_down(state, queued, "SUSPENDED", "SERVICE")


def lose_node(state: State, queued: Queued) -> None:
    """One node died or is being deleted, so they all go."""
    if queued.state == "PROVISIONING":
        queued.error = queued.error or known("preempted")
        take_down(state, queued, "FAILED", "SERVICE")
    elif queued.state == "ACTIVE":
        died = any(node.state in nodes.DEAD for node in nodes_of(state, queued))
        take_down(state, queued, "SUSPENDED", "SERVICE" if died else "USER")


def take_down(state: State, queued: Queued, goal: str, initiator: str = "") -> None:
    """Remove its nodes, then enter `goal`."""
    operations.finish(state, queued, ApiError("ABORTED", "The operation was interrupted"))
    queued.timers.clear()
    queued.goal, queued.held = goal, False
    enter(state, queued, "DELETING" if goal == GONE else "SUSPENDING", initiator)
    conditions, own = state.conditions_for(queued.place), nodes_of(state, queued)
    seconds = state.random.uniform(*(conditions.delete_seconds if own else conditions.queue_seconds))
    for node in own:
        if node.state not in (*nodes.DEAD, "DELETING"):
            nodes.begin_delete(state, node, (seconds, seconds))
    state.at(state.now + seconds, "settle_queued", queued)
    state.capacity_changed = True


def settle(state: State, queued: Queued) -> None:
    for node in nodes_of(state, queued):
        nodes.enter(state, node, GONE)
        operations.finish(state, node)
    enter(state, queued, queued.goal)
    operations.finish(state, queued)
