"""Takes calls, and brings the state up to the present before each."""

import json
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from operator import attrgetter
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from emulator import faults, names, nodes, operations, queued, tasks, transcoding
from emulator.call import Call, Endpoint
from emulator.compute import life, methods
from emulator.compute.call import ComputeCall, Request
from emulator.errors import ApiError, bad_request, known
from emulator.http import Json
from emulator.names import Name
from emulator.protos import Message
from emulator.records import LateCall
from emulator.rpcs import BY_PATH, ENDPOINTS
from emulator.state import State
from emulator.tasks import TaskCall

_ACROSS_ZONES = ("ListNodes", "ListQueuedResources", "ListOperations")


class Engine:
    def __init__(self, state: State, now: Callable[[], float]) -> None:
        self._state = state
        self._now = now
        self._lock = threading.Lock()

    @property
    def now(self) -> float:
        return self._now()

    @contextmanager
    def _present(self) -> Iterator[State]:
        """The state as it is now, for one thread. What changes is saved on the way out."""
        with self._lock:
            now = max(self._now(), self._state.now)
            try:
                _catch_up(self._state, now)
                yield self._state
                _catch_up(self._state, now)
            finally:
                self._state.save()

    def receive(self, endpoint: Endpoint, request: Message) -> Call:
        """Take a call in. The transport waits out `call.delay`, then asks for the `answer`."""
        method = endpoint.rpc.method
        with self._present() as state:
            state.calls[method] += 1
            call = _new_call(state, endpoint, request)
            if state.world.history:
                state.note(method, _subject(call))
            if state.script.faults:
                call.fault = faults.take(
                    state.script.faults,
                    method,
                    call.name.zone,
                    endpoint.service_version,
                    bool(endpoint.rpc.operation),
                )
                state.changed(state.script)
            if call.fault:
                call.error = call.fault.to_error(**_blanks(call))
            return call

    def answer(self, call: Call) -> Message:
        """The reply, or an `ApiError`. A reply is never changed later, so it can be sent at leisure."""
        with self._present() as state:
            if call.error is None or not call.suffers("fail", "drop_reply", "land_late"):
                return _execute(state, call)
            if call.suffers("drop_reply"):
                with suppress(ApiError):
                    _execute(state, call)
            elif call.suffers("land_late"):
                request = b64encode(call.request.SerializeToString()).decode()
                late = LateCall(name=f"late/{state.serial()}", path=call.endpoint.path, request=request)
                late.flex_start_seconds = call.flex_start_seconds
                state.after(call.fault_span((0, 0)), "land", late)
            raise call.error

    def receive_compute(self, call: ComputeCall) -> None:
        """As `receive`, for Compute Engine."""
        with self._present() as state:
            state.calls[call.method] += 1
            state.note(call.method, call.name)
            if state.script.faults:
                has_operation = methods.METHODS[call.method].has_operation
                call.fault = faults.take(state.script.faults, call.method, call.zone, "", has_operation)
                state.changed(state.script)
            if call.fault:
                call.error = call.fault.to_error(
                    name=call.name, zone=call.scope.rpartition("/")[2], limit=call.fault.limit
                )

    def answer_compute(self, call: ComputeCall) -> Json:
        with self._present() as state:
            if call.error is None or not call.suffers("fail", "drop_reply", "land_late"):
                return methods.execute(state, call)
            if call.suffers("drop_reply"):
                with suppress(ApiError):
                    methods.execute(state, call)
            elif call.suffers("land_late"):
                request = json.dumps({each.name: getattr(call, each.name) for each in fields(Request)})
                late = LateCall(name=f"late/{state.serial()}", path=call.method, request=request)
                state.after(call.fault_span((0, 0)), "land_compute", late)
            raise call.error

    def receive_task(self, call: TaskCall) -> None:
        """As `receive`, for Cloud Tasks."""
        with self._present() as state:
            state.calls[call.method] += 1
            state.note(call.method, call.name)
            if state.script.faults:
                call.fault = faults.take(state.script.faults, call.method, "", "", False)
                state.changed(state.script)
            if call.fault:
                call.error = call.fault.to_error(name=call.name, limit=call.fault.limit)

    def answer_task(self, call: TaskCall) -> Json:
        with self._present() as state:
            if call.error is None or not call.suffers("fail", "drop_reply", "land_late"):
                return tasks.execute(state, call)
            if call.suffers("drop_reply"):
                with suppress(ApiError):
                    tasks.execute(state, call)
            elif call.suffers("land_late"):
                request = json.dumps([call.queue, call.id, call.query, call.body])
                late = LateCall(name=f"late/{state.serial()}", path=call.method, request=request)
                state.after(call.fault_span((0, 0)), "land_task", late)
            raise call.error


def _new_call(state: State, endpoint: Endpoint, request: Message) -> Call:
    name = names.parse(attrgetter(endpoint.name_field)(request))
    path = endpoint.rpc.path
    collection = path.split("/")[2] if "<id>" in path else ""
    if name.collection != collection or bool(name.zone) != bool(path):
        raise bad_request(f'Malformed name: "{str(name)[:300]}"')
    if name.project in state.projects:
        name = name._replace(project=state.projects[name.project])
    return Call(endpoint, request, name)


def _subject(call: Call) -> Name:
    """What the call is about: for a create, the thing to be made."""
    if call.endpoint.rpc.method == "CreateNode":
        return call.name.child("nodes", call.request.node_id)
    if call.endpoint.rpc.method == "CreateQueuedResource":
        return call.name.child("queuedResources", call.request.queued_resource_id)
    return call.name


def _blanks(call: Call) -> dict[str, object]:
    """Values for the blanks in one of Google's error texts."""
    rpc, name = call.endpoint.rpc, _subject(call)
    holders = call.request.queued_resource.tpu.node_spec if rpc.body == "queued_resource" else [call.request]
    node = getattr(holders[0], "node", None) if holders else None
    verb = rpc.operation or ("list" if rpc.method.startswith("List") else "get")
    return {
        **name._asdict(),
        "name": name,
        "type": node.accelerator_type if node else "unknown",
        "permission": f"tpu.nodes.{verb}",
        "quota": "TPUPerProjectPerZoneForTPUAPI",
        "limit": call.fault.limit if call.fault else 0,
        "subnetwork": getattr(getattr(node, "network_config", None), "subnetwork", "") or "default",
        "where": f"zone {name.zone}",
    }


def _execute(state: State, call: Call) -> Message:
    rpc = call.endpoint.rpc
    _check_zone(state, call.name, rpc.method)
    if (
        rpc.operation
        and state.world.request_ids
        and (first := state.requests.get(operations.request_id(call)))
    ):
        return operations.render(state, first)
    if call.suffers("fail_operation") and rpc.operation != "create":
        return operations.fail_without_effect(state, call)
    return rpc.handler(state, call)


def _check_zone(state: State, name: Name, method: str) -> None:
    if not name.zone or (name.zone == "-" and method in _ACROSS_ZONES):
        return
    if name.zone == "-" or (state.world.strict and name.zone not in state.zones):
        raise known("zone_unsupported", zone=name.zone)
    access = state.conditions(name.project, name.zone).access
    if access == "forbidden":
        raise known("zone_barred", zone=name.zone)
    tells_unreachable = method.startswith("List") and method not in ("ListOperations", "ListReservations")
    if access == "unreachable" and not tells_unreachable:
        raise known("unavailable")


def _land(state: State, late: LateCall) -> None:
    state.remove(late)
    endpoint = BY_PATH[late.path]
    request = endpoint.request_class.FromString(b64decode(late.request))
    with suppress(ApiError):  # Nobody is listening any more.
        call = _new_call(state, endpoint, request)
        call.flex_start_seconds = late.flex_start_seconds
        _execute(state, call)


def _land_compute(state: State, late: LateCall) -> None:
    state.remove(late)
    with suppress(ApiError):
        methods.execute(state, ComputeCall(**json.loads(late.request)))


def _land_task(state: State, late: LateCall) -> None:
    state.remove(late)
    with suppress(ApiError):
        tasks.execute(state, TaskCall(late.path, *json.loads(late.request)))


def _delete_by_url(state: State, url: str) -> None:
    """What a task's call does. It is Google's own, so it is not counted and suffers no scripted fault."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    match parts.hostname, parts.path.split("/")[1:]:
        case "tpu.googleapis.com", [version, "projects", _, "locations", _, collection, _] as path:
            for each in ENDPOINTS:
                if (each.version, each.rpc.verb, each.rpc.path) == (
                    version,
                    "DELETE",
                    f"/<zone>/{collection}/<id>",
                ):
                    request = transcoding.to_request(each, "/".join(path[1:]), query, {})
                    _execute(state, _new_call(state, each, request))
                    return
        case "compute.googleapis.com", ["compute", "v1", "projects", project, scope, place, collection, id]:
            for name, method in methods.METHODS.items():
                if (method.verb, method.collection) == ("DELETE", collection) and scope in method.scopes:
                    call = ComputeCall(name, "", project, f"{scope}/{place}", collection, id, query, {})
                    methods.execute(state, call)
                    return
    raise known("not_found", name=url)


_STEPS: dict[str, Callable[[State, Any], None]] = {
    "settle_node": nodes.settle,
    "preempt": nodes.preempt,
    "terminate": nodes.terminate,
    "maintain": nodes.maintain,
    "accept": queued.accept,
    "expire": queued.expire,
    "activate": queued.activate,
    "end_run": queued.end_run,
    "lose_node": queued.lose_node,
    "settle_queued": queued.settle,
    "finish": operations.finish,
    "end": operations.end,
    "forget": State.remove,
    "land": _land,
    "land_task": _land_task,
    "run_task": partial(tasks.run, _delete_by_url),
    "land_compute": _land_compute,
    "stop_waiting": life.stop_waiting,
    "end_vm_run": life.end_run,
}


def _catch_up(state: State, now: float) -> None:
    """Run every step that has come due, in order, each at its own time."""
    while True:
        if state.capacity_changed:
            queued.admit(state)
            life.admit(state)
        due = state.pop_due(now)
        if due is None:
            break
        step, record = due
        _STEPS[step](state, record)
    state.now = now
