"""Compute Engine's instances and groups, as resources. An instance, or a whole slice, is one node."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from hashlib import blake2b

from orchestrator.backends import kinds, shapes
from orchestrator.backends.compute.calls import GROUPS, collection, first
from orchestrator.backends.compute.errors import classify
from orchestrator.backends.compute.specs import MODELS, metadata_of
from orchestrator.backends.protocol import ABSENT
from orchestrator.backends.rest import Json
from orchestrator.model.failure import PASSING, Cause, Failure
from orchestrator.model.resource import (
    RELEASED_LABEL,
    Address,
    Condition,
    Found,
    Observation,
    Resource,
    Trouble,
    last_part,
)
from tpuyard.models.tpus import Endpoint, Node

_CONDITIONS = {
    "PENDING": Condition.QUEUED,
    "RUNNING": Condition.READY,
    # There is no state for a VM that is being deleted, and one that stops cannot be started again.
    **dict.fromkeys(["PENDING_STOP", "STOPPING", "DEPROVISIONING"], Condition.LEAVING),
    **dict.fromkeys(["TERMINATED", "STOPPED", "SUSPENDING", "SUSPENDED"], Condition.DEAD),
}
_AGREEING = {
    ("ACTIVATING", Condition.QUEUED),
    ("ACTIVATING", Condition.BUSY),
    ("ACTIVE", Condition.READY),
}
_NODE_POOL = re.compile(r"gk[e3]-.+-[0-9a-f]{8}-grp")  # as GKE names their groups
_BILLED = {"RUNNING", "REPAIRING"}
_MODELS = {theirs: ours for ours, theirs in MODELS.items()}


@dataclass
class Listing:
    """The result of reading a whole zone, or one resource in it, by short name."""

    project: str
    zone: str
    instances: dict[str, Json] = field(default_factory=dict)
    groups: dict[str, Json] = field(default_factory=dict)
    hosts: dict[str, list[Json]] = field(default_factory=lambda: defaultdict(list))
    """The VMs of each group, in order of name."""
    parts: dict[str, dict[str, Json]] = field(default_factory=dict)
    """The templates and policies that any installation has marked, by name and then by collection."""

    def add_vms(self, vms: dict[str, Json]) -> None:
        for name, vm in sorted(vms.items()):
            maker = metadata_of(vm).get("created-by", "")
            if f"/{GROUPS}/" in maker:
                self.hosts[last_part(maker)].append(vm)
            else:
                self.instances[name] = vm

    def add_part(self, collection: str, part: Json | None) -> bool:
        """Takes it only if it is marked as made for this zone."""
        if not part or _mark(part).get("zone") != self.zone:
            return False
        self.parts.setdefault(part["name"], {})[collection] = part
        return True

    def observation(self, address: Address) -> Observation:
        name, resource = address.name, None
        if address.kind == kinds.INSTANCE and name in self.instances:
            resource = _instance(address, self.instances[name])
        elif address.kind == kinds.GROUP and name in self.groups:
            resource = _group(address, self.groups[name], self.hosts[name])
        elif address.kind == kinds.GROUP and name in self.parts:
            resource = _leftover(address, self.parts[name])
        if resource and (resource.state, resource.condition) in _AGREEING and address.kind == kinds.GROUP:
            return Observation(resource, f"{_digest(resource)}{_own_digest(self.groups[name])}")
        return Observation(resource, _digest(resource) if resource else ABSENT)

    def is_unchanged(self, address: Address, digest: str | None) -> bool:
        """Whether a group is as it was when its VMs last agreed with its state. Needs none of them."""
        group = self.groups.get(address.name) if address.kind == kinds.GROUP else None
        return bool(group and digest and digest.endswith(_own_digest(group)))

    def everything(self) -> list[Found]:
        groups = [name for name, group in self.groups.items() if _mark(group) or self._has_tpus(name)]
        names = {
            kinds.INSTANCE: [*self.instances],
            kinds.GROUP: [*groups, *sorted(self.parts.keys() - self.groups)],
        }
        addresses = (
            Address(self.project, self.zone, kind, name, (name,)) for kind in names for name in names[kind]
        )
        observed = ((address, self.observation(address).resource) for address in addresses)
        return [Found(address, resource) for address, resource in observed if resource]

    def _has_tpus(self, name: str) -> bool:
        """Whether a group has some or waits for some. Those of a node pool are its cluster's to manage."""
        group = self.groups[name]
        wants_some = _slice_state(group) and group.get("targetSize")
        return bool(self.hosts[name] or wants_some) and not _NODE_POOL.fullmatch(name)


def _instance(address: Address, vm: Json) -> Resource:
    return _machines(address, vm, [vm], vm["status"], _CONDITIONS.get(vm["status"], Condition.BUSY))


def _group(address: Address, group: Json, vms: list[Json]) -> Resource:
    condition, mark = _group_condition(group, vms), _mark(group)
    state = _slice_state(group) or "/".join(sorted({vm["status"] for vm in vms})) or "WITHOUT_VMS"
    resource = _machines(address, group, vms, state, condition)
    machine_type = last_part(vms[0]["machineType"]) if vms else ""
    return replace(
        resource,
        labels=resource.labels | mark.get("tpuyard", {}),
        accelerator_type=mark.get("type")
        or shapes.type_of(machine_type, group.get("targetSize") or len(vms)),
        provisioning_model=mark.get("model") or resource.provisioning_model,
        failure=_obstacle(group) if condition.is_waiting else None,
    )


def _group_condition(group: Json, vms: list[Json]) -> Condition:
    """Goes by the VMs too, since Google may not state the slice's own."""
    state, size = _slice_state(group), group.get("targetSize", 0)
    conditions = {_CONDITIONS.get(vm["status"], Condition.BUSY) for vm in vms}
    stays_short = not state and len(vms) < size and group.get("status", {}).get("isStable")
    if state == "DEACTIVATING" or (size and group.get("currentActions", {}).get("deleting", 0) >= size):
        return Condition.LEAVING
    if state == "REACTIVATING":
        return Condition.BUSY
    if state in ("FAILED", "INCOMPLETE") or not size or Condition.DEAD in conditions or stays_short:
        return Condition.DEAD
    if conditions == {Condition.READY} and len(vms) >= size and state != "ACTIVATING":
        return Condition.READY
    if conditions <= {Condition.QUEUED} and state in ("", "ACTIVATING"):
        return Condition.QUEUED if vms or _progress_errors(group) else Condition.SUBMITTED
    return Condition.BUSY


def _machines(address: Address, holder: Json, vms: list[Json], state: str, condition: Condition) -> Resource:
    """`holder` is the instance itself, or the group."""
    any_vm, statuses = vms[0] if vms else {}, {vm["status"] for vm in vms}
    labels, exists = any_vm.get("labels", {}), bool(statuses - {"PENDING"})
    ends = (vm.get("resourceStatus", {}).get("scheduling", {}).get("terminationTimestamp") for vm in vms)
    node = Node(name=kinds.path(address), state=state, endpoints=list(map(_endpoint, vms)))
    in_repair = "REPAIRING" in statuses or state == "REACTIVATING"
    return Resource(
        uid=holder["id"],
        state=state,
        condition=condition,
        labels=dict(sorted(labels.items())),
        accelerator_type=shapes.type_of(last_part(any_vm.get("machineType", "")), 1),
        provisioning_model=_MODELS.get(any_vm.get("scheduling", {}).get("provisioningModel"), "on_demand"),
        created_at=_time(holder["creationTimestamp"]),
        nodes=(node,) * exists,
        node_uids=(holder["id"],) * exists,
        node_conditions=(condition,) * exists,
        marks=(labels.get(RELEASED_LABEL, ""),) * exists,
        billed_nodes=int(bool(statuses & _BILLED)),
        trouble=Trouble("unhealthy", f"Google is repairing {address.name}.") if in_repair else None,
        ends_at=min((_time(end) for end in ends if end), default=None),
        id_paths=(_id_path(address, kinds.KINDS[address.kind].collection, holder),),
    )


def _leftover(address: Address, parts: dict[str, Json]) -> Resource:
    """A template or policy without its group, which is gone or was never made."""
    part = next(iter(parts.values()))
    mark = _mark(part)
    return Resource(
        uid=None,
        state="WITHOUT_GROUP",
        condition=Condition.DEAD,
        labels=mark["tpuyard"],
        accelerator_type=mark["type"],
        provisioning_model=mark["model"],
        created_at=_time(part["creationTimestamp"]),
        nodes=(),
        node_uids=(),
        id_paths=tuple(_id_path(address, name, each) for name, each in parts.items()),
    )


def _id_path(address: Address, name: str, item: Json) -> str:
    return f"{collection(address.project, address.zone, name)}/{item['id']}"


def _endpoint(vm: Json) -> Endpoint:
    interface = first(vm, "networkInterfaces")
    external_ip = first(interface, "accessConfigs").get("natIP")
    return Endpoint(
        ip_address=interface.get("networkIP", ""), port=0, external_ip=external_ip, instance=vm["name"]
    )


def _slice_state(group: Json) -> str:
    return str(first(group.get("status", {}), "appliedAcceleratorTopologies").get("state", ""))


def _progress_errors(group: Json) -> list[Json]:
    check = group.get("status", {}).get("bulkInstanceOperation", {}).get("lastProgressCheck", {})
    return list(check.get("error", check).get("errors", []))  # Google's pages show both shapes


def _obstacle(group: Json) -> Failure | None:
    """Why it waits, unless it is for capacity. Google would let it wait for ever, whatever the reason."""
    failures = (classify(0, error) for error in _progress_errors(group))
    return next((each for each in failures if each.cause not in (Cause.STOCKOUT, *PASSING)), None)


def _mark(item: Json) -> Json:
    """What `specs.slice_of` put in its description. Anybody can write one, so its shape is checked."""
    try:
        mark = json.loads(item.get("description", ""))
        texts = [mark["zone"], mark["type"], mark["model"], *mark["tpuyard"].values()]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return dict(mark) if all(isinstance(text, str) and text.isprintable() for text in texts) else {}


def _digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=8).hexdigest()


def _own_digest(group: Json) -> str:
    """Leaves out the time of Google's last check, which changes when nothing else does."""
    counts = group.get("currentActions"), group.get("status", {}).get("currentInstanceStatuses")
    return "." + _digest(
        (group["id"], group.get("targetSize"), _slice_state(group), _progress_errors(group), counts)
    )


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)
