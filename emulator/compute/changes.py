"""Creates, deletes and edits. Each answers with an operation."""

from emulator import nodes, operations, supply
from emulator.catalogue import ACCELERATORS
from emulator.compute import life, reads, specs, views
from emulator.compute.call import GROUPS, INSTANCES, TEMPLATES, ComputeCall, Request
from emulator.compute.errors import invalid
from emulator.errors import ApiError, known
from emulator.http import Json
from emulator.records import GONE, Machines, Node, Operation, Part
from emulator.state import State

_SPOT_TEMPLATE = (
    "Spot virtual machines with termination action set to DELETE cannot be used with Managed Instance Groups."
)


def request_id(request: Request) -> str:
    id = request.query.get("requestId")
    return f"{request.project} {request.method} {id}" if id else ""


def _start(state: State, call: ComputeCall, target_id: int, error: ApiError | None = None) -> Operation:
    verb = call.method.removesuffix("Instance")
    verb = {"Create": "insert", "Delete": "delete"}.get(verb[:6], verb[0].lower() + verb[1:])
    if call.collection != INSTANCES:
        verb = f"compute.{call.collection}.{verb}"
    operation = Operation(
        name=operations.new_name(state, call.name),
        version="v2",
        verb=verb,
        target=call.name,
        target_id=target_id,
        created_at=state.now,
        request_id=request_id(call),
        error=error,
    )
    state.add(operation)
    return operation


def _run_on(state: State, call: ComputeCall, node: Node, error: ApiError | None = None) -> Json:
    """An operation that ends when the node next settles."""
    operation = _start(state, call, node.message.id, error)
    node.operation = operation.name
    state.changed(node)
    return views.operation(call, operation)


def brief(state: State, call: ComputeCall, target_id: int = 0, error: ApiError | None = None) -> Json:
    """An operation that ends shortly, whatever becomes of its target."""
    operation = _start(state, call, target_id, error)
    state.after(call.fault_span(state.conditions(call.project, call.zone).queue_seconds), "end", operation)
    return views.operation(call, operation)


def wait(state: State, call: ComputeCall) -> Json:
    """A brief operation ends now, as if the caller had waited. Google may leave any other unfinished too."""
    operation = state.operations.find(call.name)
    if operation.timers.pop("end", None) is not None:
        operations.end(state, operation)
    return views.operation(call, operation)


def create_instance(state: State, call: ComputeCall) -> Json:
    specs.check_name(call.body)
    asked, patience = specs.accept(state, call, call.body), specs.wait_seconds(call.body)
    supply.count_create(state, asked.place)
    state.nodes.refuse_taken(call.name)
    node = life.new(state, call, asked, Machines(call.body))
    error = call.error if call.suffers("fail_operation") else life.build(state, node)
    if error and patience and not call.suffers("fail_operation"):
        life.wait(state, node, error)
        state.at(state.now + patience, "stop_waiting", node)
        return _run_on(state, call, node)
    if error:
        span = call.fault_span(state.conditions_for(asked.place).stockout_seconds)
        nodes.pass_through(state, node, "CREATING", span, (call.fault and call.fault.leaves) or GONE)
    return _run_on(state, call, node, error)


def create_group(state: State, call: ComputeCall) -> Json:
    body = call.body
    specs.check_name(body)
    template = _finished_part(state, body.get("instanceTemplate"))
    policy = _finished_part(state, body.get("resourcePolicies", {}).get("workloadPolicy"))
    properties = template.body["properties"]
    asked = specs.accept(state, call, properties, policy.body["workloadPolicy"]["acceleratorTopology"])
    if body.get("targetSizePolicy", {}).get("mode") != "BULK":
        raise invalid("MIGs with TPU accelerator topology require BULK mode in target size policy")
    if body.get("instanceLifecyclePolicy", {}).get("defaultActionOnFailure") != "DO_NOTHING":
        raise invalid("MIGs with TPU accelerator topology require DO_NOTHING as the action on failure")
    if body.get("targetSize") != ACCELERATORS[asked.place.type].workers:
        raise invalid("Invalid value for field 'resource.targetSize': it must be the size of the slice.")
    if body.get("baseInstanceName") != body["name"]:
        raise invalid("The emulator needs baseInstanceName to be the name of the group.")
    supply.count_create(state, asked.place)
    state.nodes.refuse_taken(call.name)
    if call.suffers("fail_operation"):
        return brief(state, call, error=call.error)
    if asked.place.tier == "spot" and properties["scheduling"].get("instanceTerminationAction") == "DELETE":
        return brief(state, call, error=invalid(_SPOT_TEMPLATE, "unsupportedOperation"))
    node = life.new(state, call, asked, Machines(properties, body, [template.name, policy.name]))
    if lack := life.build(state, node):
        life.wait(state, node, lack)
    return brief(state, call, node.message.id)


def _finished_part(state: State, link: object) -> Part:
    name = "projects/" + str(link).rpartition("projects/")[2]
    if not (part := state.parts.by_name.get(name)):
        raise ApiError("NOT_FOUND", f"The resource '{name[:300]}' was not found", "notFound")
    if (made_by := state.operations.by_name.get(part.operation)) and made_by.ended_at is None:
        raise invalid(f"The resource '{name}' is not ready", "resourceNotReady")
    return part


def create_part(state: State, call: ComputeCall) -> Json:
    specs.check_name(call.body)
    if call.collection == TEMPLATES and "/" in call.body["properties"]["machineType"]:
        raise known("internal")
    state.parts.refuse_taken(call.name)
    if call.suffers("fail_operation"):
        return brief(state, call, error=call.error)
    part = Part(name=call.name, body=call.body, id=state.serial(), created_at=state.now)
    reply = brief(state, call, part.id)
    part.operation = f"{call.parent}/operations/{reply['name']}"
    state.add(part)
    return reply


def delete_part(state: State, call: ComputeCall) -> Json:
    part = state.parts.find(call.name)
    for node in state.nodes.under(f"projects/{call.project}/zones/", "", 10**9):
        if node.machines and part.name in node.machines.parts:
            why = f"The resource '{part.name}' is already being used by '{node.name}'"
            return brief(state, call, part.id, invalid(why, "resourceInUseByAnotherResource"))
    state.remove(part)
    return brief(state, call, part.id)


def delete(state: State, call: ComputeCall) -> Json:
    node = state.nodes.find(call.name) if call.collection == GROUPS else reads.host(state, call)[0]
    if node.name != call.name:  # A slice does not outlive the loss of one VM.
        nodes.terminate(state, node)
        return brief(state, call)
    conditions = state.conditions_for(node.place)
    if node.state == "DELETING" or (node.state == "CREATING" and not conditions.delete_while_creating):
        raise known("busy")
    has_no_vms = node.state == life.PENDING or not views.host_ids(node)
    nodes.begin_delete(state, node, conditions.queue_seconds if has_no_vms else conditions.delete_seconds)
    return _run_on(state, call, node)


def reset(state: State, call: ComputeCall) -> Json:
    node = state.nodes.find(call.name)
    if node.state != "READY" or node.operation:
        raise known("busy")
    nodes.pass_through(state, node, "RESTARTING", state.conditions_for(node.place).action_seconds, "READY")
    return _run_on(state, call, node)


def edit(state: State, call: ComputeCall) -> Json:
    """Replaces a lone instance's labels, metadata or tags."""
    node = state.nodes.find(call.name)
    what = {"SetLabels": "labels", "SetMetadata": "metadata", "SetTags": "tags"}[call.method]
    if call.body.get("labelFingerprint" if what == "labels" else "fingerprint") != views.fingerprint(
        node, what
    ):
        raise invalid(f"Supplied fingerprint does not match current {what} fingerprint.", "conditionNotMet")
    if what == "labels":
        life.set_labels(node.message, call.body.get("labels", {}))
    elif what == "metadata":
        life.set_metadata(node.message, call.body)
    else:
        node.message.tags[:] = call.body.get("items", [])
    state.changed(node)
    return brief(state, call, node.message.id)
