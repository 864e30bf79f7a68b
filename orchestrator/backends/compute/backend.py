"""The `Backend` for Compute Engine."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self

from orchestrator.backends import kinds, shapes
from orchestrator.backends.compute import specs
from orchestrator.backends.compute.calls import (
    GROUPS,
    INSTANCES,
    OPERATIONS,
    PARTS,
    Calls,
    collection,
    last_verb,
    status_of,
)
from orchestrator.backends.compute.listing import Listing
from orchestrator.backends.protocol import Watched, ZoneReading
from orchestrator.backends.rest import NO_REST_HOST, Json, Rest
from orchestrator.model.errors import Invalid
from orchestrator.model.failure import PASSING, Cause, CloudError, Failure
from orchestrator.model.resource import (
    Address,
    Condition,
    Edit,
    Found,
    Observation,
    OperationStatus,
    Resource,
    last_part,
)
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

NAMES_PER_FILTER = 25  # which keeps a list's URL under 2 KB

_ONLY_TPUS = f"machineType eq (.*/)?({'|'.join(shapes.MACHINE_TYPES)})"


class Compute:
    def __init__(self, rest: Rest) -> None:
        self.rest = rest
        self._renew_lease: Callable[[], None] = lambda: None

    def keeping_lease(self, renew: Callable[[], None]) -> Self:
        backend = copy.copy(self)
        backend._renew_lease = renew
        return backend

    def validate(self, request: TpuRequest) -> None:
        if not self.rest.available:
            raise Invalid({"api": NO_REST_HOST})
        specs.check(request)

    # Changes

    def create(
        self, address: Address, request: TpuRequest, labels: dict[str, str], wait: timedelta
    ) -> OperationStatus:
        if address.kind == kinds.GROUP:
            return self._create_slice(address, *specs.slice_of(address, request, labels))
        body = specs.instance(address, request, labels, wait)
        return self._calls().insert(_collection(address, INSTANCES), body)

    def _create_slice(self, address: Address, parts: dict[str, Json], group: Json) -> OperationStatus:
        """Waits for each part, which takes seconds: Google takes the group only once they are made."""
        calls, begun = self._calls(), list[OperationStatus]()
        try:
            for name, body in parts.items():
                begun.append(operation := calls.insert(_collection(address, name), body))
                outcome = operation if operation.done else calls.act(operation.name, "wait")
                if outcome.failure:
                    return outcome
                if not outcome.done:
                    raise CloudError(Failure(Cause.TRANSIENT, "Its template or policy was not made in time."))
            return calls.insert(_collection(address, GROUPS), group)
        except CloudError as error:
            if not begun:
                raise
            # A part is left to be removed, so this must not pass for a refusal that made nothing.
            if error.failure.unknown_outcome or error.failure.cause in PASSING:
                raise CloudError(replace(error.failure, unknown_outcome=True)) from error
            return OperationStatus(begun[0].name, True, error.failure)

    def delete(self, address: Address, resource: Resource, failures: int, key: str) -> OperationStatus:
        """A group goes first. Its parts then show as what is left of it, and go with the next delete."""
        calls = self._calls()
        paths: Sequence[str]
        if resource.is_deleted_by_id(failures):
            paths = resource.id_paths
        elif resource.uid:
            paths = [kinds.path(address)]
        else:
            paths = _marked_parts(calls, address, Listing(address.project, address.zone))
        begun = [calls.delete(path, key) for path in paths]
        if not begun:
            raise CloudError(Failure(Cause.NOT_FOUND, f"{address.name} is gone."))
        return begun[0]

    def deleting_urls(self, address: Address) -> list[str]:
        parts = [f"{_collection(address, name)}/{address.name}" for name in PARTS]
        paths = [kinds.path(address), *(parts if address.kind == kinds.GROUP else [])]
        return [f"https://compute.googleapis.com/compute/v1/{path}" for path in paths]

    def act(
        self, address: Address, resource: Resource, action: str, arguments: dict[str, Any]
    ) -> OperationStatus:
        return self._calls().act(kinds.path(address), action)

    def update(self, address: Address, node_name: str, uid: str, edit: Edit) -> OperationStatus:
        calls, path = self._calls(), kinds.path(address)
        vm = calls.get(path)
        if not vm or vm["id"] != uid:
            raise CloudError(Failure(Cause.NOT_FOUND, f"The instance {node_name} is gone."))
        if edit.after.get("description", vm.get("description", "")) != vm.get("description", ""):
            raise CloudError(Failure(Cause.REFUSED, "On Compute Engine a TPU keeps its first description."))
        outcome = OperationStatus(path, done=True)
        for method, body in specs.edits(vm, edit).items():
            if not outcome.done:  # only the last operation is followed
                outcome = calls.act(outcome.name, "wait")
            if outcome.failure:
                break
            outcome = calls.act(path, method, body)
        return outcome

    # Reads

    def get(self, address: Address) -> Observation:
        return self._get(address)._replace(google_time=self.rest.google_time)

    def _get(self, address: Address) -> Observation:
        calls = self._calls()
        observation = _read(calls, address).observation(address)
        leftover = observation.resource
        if not leftover or leftover.uid:
            return observation
        try:
            return _explained(leftover, observation.digest, _history(calls, address))
        except CloudError as error:
            if error.failure.cause in PASSING:
                raise
            # The parts must be removed even if operations may never be listed.
            unexplained = Failure(Cause.TRANSIENT, f"Its group is missing. {error}")
            return observation._replace(
                resource=replace(leftover, condition=Condition.LEAVING, failure=unexplained)
            )

    def observe(self, project: str, zone: str, watched: Sequence[Watched]) -> ZoneReading:
        """Lists the zone, unless only one resource is due."""
        calls, due = self._calls(), [each for each in watched if each.due]
        if len(due) > 1:
            seen = _list_watched(calls, Listing(project, zone), watched)
        else:
            seen = [(each, _read(calls, each.address).observation(each.address)) for each in due]
        return ZoneReading(
            {each.address: now for each, now in seen if now.digest != each.digest}, calls.count
        )

    def list_zone(self, project: str, zone: str) -> list[Found]:
        calls = self._calls()
        return _list_parts(calls, _list(calls, project, zone)).everything()

    def find(self, path: str) -> tuple[Found, dict[str, Any]] | None:
        """A VM of a slice stands for the whole of it."""
        _, project, _, zone, _, _ = path.split("/")
        calls = self._calls()
        listing = _list_parts(calls, _list(calls, project, zone))
        for address, _ in listing.everything():
            vms = (
                listing.hosts[address.name]
                if address.kind == kinds.GROUP
                else [listing.instances[address.name]]
            )
            names = [f"{_collection(address, INSTANCES)}/{vm['name']}" for vm in vms]
            # A list can be stale, so what we go by comes from a get.
            is_named = path in (kinds.path(address), *names)
            if is_named and (resource := _read(calls, address).observation(address).resource):
                return Found(address, resource), specs.request_fields(vms[0]) if vms else {}
        return None

    def operation(self, name: str) -> OperationStatus:
        return self._calls().operation(name)

    def operations(self, names: Sequence[str]) -> Iterator[OperationStatus]:
        calls, path = self._calls(), names[0].rpartition("/")[0]
        for start in range(0, len(names), NAMES_PER_FILTER):
            some = {last_part(name): name for name in names[start : start + NAMES_PER_FILTER]}
            listed = calls.by_name(path, f"name eq {'|'.join(some)}") if len(some) > 1 else {}
            for id, name in some.items():
                yield status_of(listed[id]) if id in listed else calls.operation(name)

    def was_deleted(self, address: Address, since: datetime) -> bool:
        return _was_deleted(_history(self._calls(), address), since)

    def check_zone(self, project: str, zone: str) -> None:
        self._renew_lease()
        self._calls().get(f"{collection(project, zone, INSTANCES)}/tpuyard")  # it need not exist
        self._renew_lease()

    def zones(self, project: str) -> list[str]:
        return shapes.ZONES

    def accelerator_types(self, project: str, zone: str) -> list[str]:
        return shapes.types_in(zone)

    def guest_attributes(self, address: Address, node_name: str, namespace: str = "") -> list[GuestAttribute]:
        """One call for each VM. Its number is its place among the node's endpoints."""
        calls, found = self._calls(), []
        vms = _read(calls, address).hosts[address.name] if address.kind == kinds.GROUP else []
        for worker, name in enumerate([vm["name"] for vm in vms] or [address.name]):
            path = f"{_collection(address, INSTANCES)}/{name}/getGuestAttributes"
            reply = calls.get(path, "getGuestAttributes", queryPath=namespace and f"{namespace}/") or {}
            found += [
                GuestAttribute(node=node_name, worker=worker, **{"value": ""} | item)
                for item in reply.get("queryValue", {}).get("items", [])
            ]
        return found

    def _calls(self) -> Calls:
        return Calls(self.rest, self._renew_lease)


def _collection(address: Address, name: str) -> str:
    return collection(address.project, address.zone, name)


def _read(calls: Calls, address: Address) -> Listing:
    listing, found = Listing(address.project, address.zone), calls.get(kinds.path(address))
    if address.kind == kinds.INSTANCE:
        listing.instances = {address.name: found} if found else {}
    elif found:
        _list_hosts(calls, listing, [found["baseInstanceName"]])
        listing.groups = {address.name: found}
    else:
        _marked_parts(calls, address, listing)
    return listing


def _list_hosts(calls: Calls, listing: Listing, base_names: list[str]) -> Listing:
    path = collection(listing.project, listing.zone, INSTANCES)
    listing.add_vms(calls.by_name(path, f"name eq ({'|'.join(base_names)})-.*"))
    return listing


def _marked_parts(calls: Calls, address: Address, listing: Listing) -> list[str]:
    """Adds those of the address's name that bear a mark to the listing, and returns their full names."""
    paths = {name: f"{_collection(address, name)}/{address.name}" for name in PARTS}
    return [path for name, path in paths.items() if listing.add_part(name, calls.get(path))]


def _list_watched(
    calls: Calls, listing: Listing, watched: Sequence[Watched]
) -> list[tuple[Watched, Observation]]:
    """Each VM comes with its scripts, so those of a group are listed only if they may have changed."""
    project, zone = listing.project, listing.zone
    groups = {each.address.name for each in watched if each.address.kind == kinds.GROUP}
    if groups:
        listing.groups = calls.by_name(collection(project, zone, GROUPS))
    in_doubt = [each for each in watched if not listing.is_unchanged(each.address, each.digest)]
    found = [listing.groups.get(each.address.name) for each in in_doubt]
    bases = [group["baseInstanceName"] for group in found if group]
    if len(groups) < len(watched) or len(bases) > 2 * NAMES_PER_FILTER:
        listing.add_vms(calls.by_name(collection(project, zone, INSTANCES), _ONLY_TPUS))
    else:
        for start in range(0, len(bases), NAMES_PER_FILTER):
            _list_hosts(calls, listing, bases[start : start + NAMES_PER_FILTER])
    if groups - listing.groups.keys():
        _list_parts(calls, listing)
    return [(each, listing.observation(each.address)) for each in in_doubt]


def _list(calls: Calls, project: str, zone: str) -> Listing:
    listing = Listing(project, zone)
    listing.groups = calls.by_name(collection(project, zone, GROUPS))
    listing.add_vms(calls.by_name(collection(project, zone, INSTANCES), _ONLY_TPUS))
    return listing


def _list_parts(calls: Calls, listing: Listing) -> Listing:
    for name in PARTS:
        for part in calls.by_name(collection(listing.project, listing.zone, name)).values():
            listing.add_part(name, part)
    return listing


def _history(calls: Calls, address: Address) -> list[Json]:
    """The operations on the instance or group."""
    about = f"targetLink eq .*/{kinds.KINDS[address.kind].collection}/{address.name}"
    return list(calls.by_name(_collection(address, OPERATIONS), about).values())


def _was_deleted(history: list[Json], since: datetime) -> bool:
    """A preemption or a time limit leaves an operation too, but of another type."""
    deletes = (each for each in history if last_verb(each) == "delete" and "error" not in each)
    return any(datetime.fromisoformat(each["insertTime"]) >= since for each in deletes)


def _explained(leftover: Resource, digest: str, history: list[Json]) -> Observation:
    """Parts without their group, with what the group's operations tell of why."""
    inserts = [status_of(each) for each in history if last_verb(each) == "insert"]
    if _was_deleted(history, leftover.created_at):
        return Observation(replace(leftover, condition=Condition.LEAVING, ended_by_user=True), digest)
    if not all(each.done for each in inserts):  # its own digest makes the next list count as a change
        return Observation(replace(leftover, condition=Condition.DYING), f"{digest}?")
    failures = (each.failure for each in inserts if each.failure)
    return Observation(replace(leftover, failure=next(failures, None)), digest)
