"""The RPCs on queued resources."""

from emulator import names, node_calls, nodes, operations, protos, specs, supply
from emulator import queued as life
from emulator.call import Call
from emulator.catalogue import ACCELERATORS
from emulator.errors import bad_request, known, not_now
from emulator.names import Name
from emulator.protos import Message
from emulator.records import GONE, Queued
from emulator.state import State
from emulator.views import page_of_records, view
from emulator.world import Tier

_DELETABLE = ("ACCEPTED", "WAITING_FOR_RESOURCES", "SUSPENDED", "FAILED")
_MOST_SLICES = 256


def get(state: State, call: Call) -> Message:
    queued = state.queued.find(call.name)
    call.run_ends_at = queued.timers.get("end_run")
    return view(state, queued, call.version)


def list_all(state: State, call: Call) -> Message:
    page, token, unreachable = page_of_records(state, call, state.queued)
    reply = call.reply("ListQueuedResourcesResponse", next_page_token=token, unreachable=unreachable)
    reply.queued_resources.extend([view(state, queued, call.version) for queued in page])
    return reply


def create(state: State, call: Call) -> Message:
    name = call.name.child("queuedResources", call.request.queued_resource_id)
    specs.check_id("QueuedResourceId", name.id)
    message = protos.convert(call.request.queued_resource, "v2alpha1")
    spec = _only_spec(message, name)
    place = specs.accept(state, name, spec.node, call.version, _tier(call, message))
    place = place._replace(reservation=message.reservation_name.rpartition("/")[2])
    node_names = [name.child("nodes", id) for id in _node_ids(spec, name.id, place.type)]
    valid_after, valid_until = _window(message.queueing_policy, state.now)
    supply.count_create(state, place)
    state.queued.refuse_taken(name)
    for node_name in node_names:
        state.nodes.refuse_taken(node_name)
    quota = supply.quota_for(state, place, len(node_names), queued=True)

    message.name = str(name)
    message.create_time.FromNanoseconds(protos.nanoseconds(state.now))
    del message.tpu.node_spec[:]  # A reply has one for each node.
    for node_name in node_names:
        message.tpu.node_spec.add(parent=name.numbered_parent, node_id=node_name.id, node=spec.node)
    queued = Queued(
        name=str(name),
        message=message,
        place=place,
        version=call.version,
        created_at=state.now,
        serial=state.serial(),
        nodes=list(map(str, node_names)),
        quota=quota,
        valid_after=valid_after,
        run_seconds=call.flex_start_seconds,
    )
    state.add(queued)
    life.enter(state, queued, "CREATING")
    if valid_until is not None:
        state.at(valid_until, "expire", queued)

    conditions = state.conditions_for(place)
    if call.suffers("fail_operation"):
        queued.error, queued.goal = call.error, "FAILED"
        state.after(call.fault_span(conditions.queue_seconds), "accept", queued)
        return operations.run_on(state, call, queued, call.error)
    if call.suffers("fail_build"):
        queued.error, queued.build_seconds = call.error, call.fault_span(conditions.build_seconds)
    state.after(conditions.queue_seconds, "accept", queued)
    return operations.run_on(state, call, queued)


def _only_spec(message: Message, name: Name) -> Message:
    if len(message.tpu.node_spec) != 1:
        raise bad_request("A queued resource needs exactly one node_spec")
    spec = message.tpu.node_spec[0]
    if str(names.parse(spec.parent)) not in (name.parent, name.numbered_parent):
        raise bad_request("node_spec.parent must be the parent of the queued resource")
    return spec


def _tier(call: Call, message: Message) -> Tier | None:
    asked: dict[Tier, object] = {
        "spot": message.HasField("spot"),
        "preemptible": message.HasField("best_effort"),
        "reserved": message.reservation_name or message.guaranteed.reserved,
        "flex_start": call.flex_start_seconds is not None,
    }
    tiers = [tier for tier, wanted in asked.items() if wanted]
    if len(tiers) > 1:
        raise bad_request(f"A queued resource cannot be both {' and '.join(tiers)}")
    return tiers[0] if tiers else None


def _node_ids(spec: Message, queued_id: str, type: str) -> list[str]:
    ids = [spec.node_id or queued_id]
    if spec.HasField("multi_node_params"):
        count, prefix = spec.multi_node_params.node_count, spec.multi_node_params.node_id_prefix
        if spec.node_id:
            raise bad_request("node_id and multi_node_params cannot both be set")
        if not 2 <= count <= _MOST_SLICES:
            raise bad_request(f"node_count must be from 2 to {_MOST_SLICES}")
        if ACCELERATORS[type].family in ("v2", "v3"):
            raise bad_request(f"Multislice is not supported on {type}")
        ids = [f"{prefix or queued_id}-{index}" for index in range(count)]
    specs.check_id("NodeId", ids[-1], specs.QUEUED_NODE_ID)
    return ids


def _window(policy: Message, now: float) -> tuple[float, float | None]:
    """From when and until when it may start."""

    def moment(message: Message, field: str, origin: float = 0) -> float | None:
        return origin + getattr(message, field).ToNanoseconds() / 1e9 if message.HasField(field) else None

    after, until = (
        moment(policy, f"valid_{side}_duration", now)
        or moment(policy, f"valid_{side}_time")
        or moment(policy.valid_interval, bound)
        for side, bound in (("after", "start_time"), ("until", "end_time"))
    )
    if until is not None and until <= max(now, after or now):
        raise bad_request("The queueing policy's valid-until time must be in the future, after its start")
    return after or 0, until


def delete(state: State, call: Call) -> Message:
    queued = state.queued.find(call.name)
    if queued.state not in _DELETABLE and not (queued.state == "ACTIVE" and call.request.force):
        raise not_now(
            f"DeleteQueuedResource is not supported when state is {queued.state} "
            f"(must be one of [{' '.join(_DELETABLE)}])"
        )
    life.take_down(state, queued, GONE)
    return operations.run_on(state, call, queued)


def _active(state: State, call: Call) -> Queued:
    queued = state.queued.find(call.name)
    if queued.state != "ACTIVE":
        method = call.endpoint.rpc.method
        raise not_now(f"{method} is not supported when state is {queued.state} (must be one of [ACTIVE])")
    if queued.operation:
        raise known("busy")
    return queued


def reset(state: State, call: Call) -> Message:
    queued = _active(state, call)
    own = [node_calls.idle_node(state, name, "reset", "READY") for name in queued.nodes]
    seconds = state.random.uniform(*state.conditions_for(queued.place).action_seconds)
    for node in own:
        nodes.pass_through(state, node, "RESTARTING", (seconds, seconds), "READY")
    state.at(state.now + seconds, "finish", queued)
    return operations.run_on(state, call, queued)


def perform_maintenance(state: State, call: Call) -> Message:
    queued = _active(state, call)
    if not call.request.node_names and len(queued.nodes) > 1:
        raise bad_request("node_names is required for a Multislice queued resource")
    wanted = [str(call.name.child("nodes", id)) for id in dict.fromkeys(call.request.node_names)]
    if not set(wanted) <= set(queued.nodes):
        raise bad_request("node_names must be ids of the queued resource's nodes")
    for node in [node_calls.due_for_maintenance(state, name) for name in wanted or queued.nodes]:
        nodes.maintain(state, node)
    return operations.done_at_once(state, call, queued)
