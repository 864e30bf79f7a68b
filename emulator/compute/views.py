"""Records as Compute Engine shows them."""

import zlib
from ipaddress import IPv4Address

from emulator import names, protos
from emulator.catalogue import ACCELERATORS
from emulator.compute import errors
from emulator.compute.call import INSTANCES, Request
from emulator.compute.life import PENDING
from emulator.http import Json
from emulator.records import Machines, Node, Operation, Part
from emulator.state import State

_STATUSES = {
    PENDING: "PENDING",
    "CREATING": "STAGING",
    "READY": "RUNNING",
    "RESTARTING": "RUNNING",  # A reset does not show.
    "REPAIRING": "REPAIRING",
    "DELETING": "STOPPING",
    "STOPPING": "STOPPING",
}
_SLICE_STATES = {
    "PENDING": "ACTIVATING",
    "STAGING": "ACTIVATING",
    "RUNNING": "ACTIVE",
    "REPAIRING": "REACTIVATING",
    "STOPPING": "DEACTIVATING",
    "TERMINATED": "FAILED",
}
_ACTIONS = {"PENDING": "creating", "STAGING": "creating", "STOPPING": "deleting"}
_WAITING = {
    "code": "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS",
    "message": "Waiting for resources. Currently there are not enough resources available to fulfill the "
    "request.",
}


def machines_of(node: Node) -> Machines:
    assert node.machines
    return node.machines


def status(node: Node) -> str:
    return _STATUSES.get(node.state, "TERMINATED")


def host_ids(node: Node) -> list[str]:
    """The short name of each VM. Those of a slice say nothing of rank, but here they sort by it."""
    machines = machines_of(node)
    if not machines.group:
        return [node.name.rpartition("/")[2]]
    base, first = machines.group["baseInstanceName"], node.message.id % 2**15
    return (
        [] if machines.emptied else [f"{base}-{first + n:04x}" for n in range(machines.group["targetSize"])]
    )


def fingerprint(node: Node, field: str) -> str:
    kept = getattr(node.message, field)
    values = sorted(kept if field == "tags" else kept.items())
    return f"{zlib.crc32(repr(values).encode()):08x}"


def instances(state: State, request: Request, node: Node) -> list[Json]:
    if node.state == PENDING and machines_of(node).group and not state.world.pending_hosts:
        return []
    if request.origin not in node.views:
        node.views[request.origin] = [_instance(request, node, *each) for each in enumerate(host_ids(node))]
    return list(node.views[request.origin])


def _instance(request: Request, node: Node, worker: int, id: str) -> Json:
    machines, message = machines_of(node), node.message
    parent, machine_type = node.name.rsplit("/", 2)[0], machines.properties["machineType"].rpartition("/")[2]
    metadata = dict(message.metadata)
    if machines.group:
        project = node.place.project
        metadata["created-by"] = node.name.replace(project, names.project_number(project), 1)
    interface = dict(next(iter(machines.properties.get("networkInterfaces", [])), {}))
    interface["networkIP"] = str(IPv4Address(10 << 24 | ((message.id >> 24) + worker) % 2**24))
    if message.network_endpoints and (address := message.network_endpoints[worker].access_config.external_ip):
        interface["accessConfigs"] = [interface["accessConfigs"][0] | {"natIP": address}]
    view = {key: value for key, value in machines.properties.items() if key != "params"} | {
        **_common(request, "instance", f"{parent}/{INSTANCES}/{id}", node.created_at),
        "id": str(message.id + (worker + 1 if machines.group else 0)),
        "machineType": request.link(f"{parent}/machineTypes/{machine_type}"),
        "status": status(node),
        "labels": dict(message.labels),
        "labelFingerprint": fingerprint(node, "labels"),
        "metadata": {
            "fingerprint": fingerprint(node, "metadata"),
            "items": [{"key": key, "value": value} for key, value in sorted(metadata.items())],
        },
        "tags": {"fingerprint": fingerprint(node, "tags"), "items": list(message.tags)},
        "networkInterfaces": [interface],
    }
    if machines.run_seconds and node.ready_at:
        ends_at = protos.rfc3339(node.ready_at + machines.run_seconds)
        view["resourceStatus"] = {"scheduling": {"terminationTimestamp": ends_at}}
    return view


def group(state: State, request: Request, node: Node) -> Json:
    machines, size = machines_of(node), len(host_ids(node))
    assert machines.group
    action = _ACTIONS.get(status(node), "none")
    progress: Json = {"isStable": action == "none"}
    if state.world.slice_states:
        slice_state = "INCOMPLETE" if machines.emptied else _SLICE_STATES[status(node)]
        topology = ACCELERATORS[node.place.type].topology
        progress["appliedAcceleratorTopologies"] = [{"acceleratorTopology": topology, "state": slice_state}]
    if lacks := _lacks(node):
        progress["bulkInstanceOperation"] = {
            "inProgress": True,
            "lastProgressCheck": {"error": {"errors": lacks}},
        }
    return machines.group | {
        **_common(request, "instanceGroupManager", node.name, node.created_at),
        "id": str(node.message.id),
        "instanceGroup": request.link(node.name.replace("/instanceGroupManagers/", "/instanceGroups/")),
        "targetSize": size,
        "currentActions": {action: size},
        "status": progress,
    }


def managed_instances(request: Request, node: Node) -> list[Json]:
    parent, action = node.name.rsplit("/", 2)[0], _ACTIONS.get(status(node), "none").upper()
    common: Json = {"instanceStatus": status(node), "currentAction": action}
    if lacks := _lacks(node):
        common["lastAttempt"] = {"errors": {"errors": lacks}}
    return [
        common | {"name": id, "instance": request.link(f"{parent}/{INSTANCES}/{id}")} for id in host_ids(node)
    ]


def _lacks(node: Node) -> list[Json]:
    lack = machines_of(node).lack
    if node.state != PENDING or not lack:
        return []
    is_stockout = lack.case in ("stockout", "reservation_full")
    return [_WAITING] if is_stockout else list(errors.outcome(lack, node.name)["error"]["errors"])


def part(request: Request, record: Part) -> Json:
    kind = "instanceTemplate" if "properties" in record.body else "resourcePolicy"
    return record.body | _common(request, kind, record.name, record.created_at) | {"id": str(record.id)}


def operation(request: Request, record: Operation) -> Json:
    view = _common(request, "operation", record.name, record.created_at)
    view["insertTime"] = view["startTime"] = view.pop("creationTimestamp")
    view |= {"operationType": record.verb, "targetLink": request.link(record.target), "status": "RUNNING"}
    if record.target_id:
        view["targetId"] = str(record.target_id)
    if record.ended_at is not None:
        view |= {"status": "DONE", "progress": 100, "endTime": protos.rfc3339(record.ended_at)}
        view |= errors.outcome(record.error, record.target) if record.error else {}
    return view


def _common(request: Request, kind: str, name: str, created_at: float) -> Json:
    parent, _, id = name.rsplit("/", 2)
    return {
        "kind": f"compute#{kind}",
        "name": id,
        "selfLink": request.link(name),
        "zone" if "/zones/" in parent else "region": request.link(parent),
        "creationTimestamp": protos.rfc3339(created_at),
    }
