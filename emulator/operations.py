"""Long-running operations."""

from google.longrunning import operations_pb2
from google.protobuf.empty_pb2 import Empty

from emulator import protos
from emulator.call import Call
from emulator.errors import ApiError
from emulator.protos import Message
from emulator.records import GONE, Node, Operation, Resource
from emulator.state import State
from emulator.views import in_version, page_of_records

COMMON_METADATA = "google.cloud.common.OperationMetadata"


def start(state: State, call: Call, target: str, error: ApiError | None = None) -> Operation:
    """Open an operation, which will end with `error` if there is one."""
    operation = Operation(
        name=new_name(state, target),
        version=call.version,
        verb=call.endpoint.rpc.operation,
        target=target,
        created_at=state.now,
        request_id=request_id(call),
        error=error,
    )
    state.add(operation)
    return operation


def new_name(state: State, target: str) -> str:
    noise = f"{state.random.getrandbits(84):021x}"
    id = f"operation-{int(state.now * 1000)}-{noise[:13]}-{noise[13:]}-{state.serial():08x}"
    return f"{target.rsplit('/', 2)[0]}/operations/{id}"


def note_delete(state: State, resource: Resource) -> None:
    """Open the operation that somebody else's delete call would have."""
    resource.operation = new_name(state, resource.name)
    state.add(
        Operation(
            name=resource.operation, version="v2", verb="delete", target=resource.name, created_at=state.now
        )
    )
    state.changed(resource)


def note(state: State, resource: Resource, verb: str) -> None:
    """Record something that Compute Engine did by itself."""
    name = new_name(state, resource.name)
    operation = Operation(name=name, version="v2", verb=verb, target=resource.name, created_at=state.now)
    state.add(operation)
    end(state, operation)


def run_on(state: State, call: Call, resource: Resource, error: ApiError | None = None) -> Message:
    """Open the operation that the resource's next `finish` ends, and give it as the reply."""
    operation = start(state, call, resource.name, error)
    resource.operation = operation.name
    state.changed(resource)
    return render(state, operation)


def done_at_once(state: State, call: Call, resource: Resource) -> Message:
    reply = run_on(state, call, resource)
    finish(state, resource)
    return render(state, state.operations.find(reply.name))


def finish(state: State, resource: Resource, error: ApiError | None = None) -> None:
    operation = state.operations.by_name.get(resource.operation)
    resource.operation = ""
    if operation is None:
        return
    operation.error = operation.error or error
    if not operation.error and resource.state != GONE:
        result = protos.convert(resource.message, "v2alpha1")
        operation.node, operation.queued = (result, None) if isinstance(resource, Node) else (None, result)
    end(state, operation)


def end(state: State, operation: Operation) -> None:
    operation.ended_at = state.now
    state.at(state.now + state.world.operation_retention_seconds, "forget", operation)


def request_id(call: Call) -> str:
    id = getattr(call.request, "request_id", "")
    return f"{call.name.project} {call.endpoint.rpc.method} {id}" if id else ""


def render(state: State, operation: Operation) -> Message:
    version = operation.version
    metadata = protos.message_class(version, "OperationMetadata")(
        target=operation.target,
        verb=operation.verb,
        api_version=version,
        cancel_requested=operation.cancel_requested,
    )
    metadata.create_time.FromNanoseconds(protos.nanoseconds(operation.created_at))
    reply = operations_pb2.Operation(name=operation.name)
    if operation.ended_at is not None:
        metadata.end_time.FromNanoseconds(protos.nanoseconds(operation.ended_at))
        reply.done = True
        if operation.error:
            reply.error.CopyFrom(operation.error.status())
        else:
            result = operation.node or operation.queued
            reply.response.Pack(in_version(state, result, version) if result else Empty())
    reply.metadata.Pack(metadata)
    if version in state.world.common_metadata:
        reply.metadata.type_url = f"type.googleapis.com/{COMMON_METADATA}"
    return reply


def fail_without_effect(state: State, call: Call) -> Message:
    """Answer with an operation that does nothing and then ends with the fault's error."""
    resource: Resource = (state.nodes if call.name.collection == "nodes" else state.queued).find(call.name)
    operation = start(state, call, resource.name, call.error)
    state.after(call.fault_span(state.conditions_for(resource.place).action_seconds), "end", operation)
    return render(state, operation)


def get(state: State, call: Call) -> Message:
    return render(state, state.operations.find(call.name))


def list_all(state: State, call: Call) -> Message:
    page, token, _ = page_of_records(state, call, state.operations)
    operations = [render(state, operation) for operation in page]
    return operations_pb2.ListOperationsResponse(operations=operations, next_page_token=token)


def delete(state: State, call: Call) -> Message:
    """Forget the operation. Its work goes on."""
    state.remove(state.operations.find(call.name))
    return Empty()


def cancel(state: State, call: Call) -> Message:
    """Note the wish. Cancelling is best effort, and here the work always goes on."""
    operation = state.operations.find(call.name)
    operation.cancel_requested |= operation.ended_at is None
    state.changed(operation)
    return Empty()
