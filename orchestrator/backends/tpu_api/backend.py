"""The `Backend` for the Cloud TPU API. Changes go through v2 wherever it has the call."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self

from orchestrator.backends import kinds, shapes
from orchestrator.backends.flex_start import run_seconds
from orchestrator.backends.kinds import QUEUED_RESOURCE, V1_NODE
from orchestrator.backends.protocol import Watched, ZoneReading
from orchestrator.backends.request_ids import request_id
from orchestrator.backends.rest import NO_REST_HOST, Rest
from orchestrator.backends.tpu_api import flex_start, operations, specs
from orchestrator.backends.tpu_api.adoption import request_fields
from orchestrator.backends.tpu_api.clients import Clients, as_cloud_errors
from orchestrator.backends.tpu_api.listing import Message, uid_of
from orchestrator.backends.tpu_api.reader import Reader
from orchestrator.model.errors import Invalid
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.model.resource import (
    Address,
    Edit,
    Found,
    Observation,
    OperationStatus,
    Resource,
    last_part,
)
from tpuyard.models.request import FLEX_START, TpuRequest
from tpuyard.models.tpus import GuestAttribute


class TpuApi:
    def __init__(self, clients: Clients, timeout: timedelta, rest: Rest) -> None:
        self.clients, self.timeout, self.rest = clients, timeout.total_seconds(), rest
        self.reader = Reader(clients, self.timeout)

    def keeping_lease(self, renew: Callable[[], None]) -> Self:
        backend = copy.copy(self)
        backend.reader = replace(self.reader, renew_lease=renew)
        return backend

    def validate(self, request: TpuRequest) -> None:
        if request.provisioning_model == FLEX_START and not self.rest.available:
            raise Invalid({"provisioning_model": NO_REST_HOST})
        if shapes.is_compute_only(request.accelerator_type):
            raise Invalid({"api": f"Google has {request.accelerator_type} only through Compute Engine"})
        if request.node:
            specs.check_extras(request)

    # Changes

    def create(
        self, address: Address, request: TpuRequest, labels: dict[str, str], wait: timedelta
    ) -> OperationStatus:
        alpha, node = specs.needs_alpha(request), specs.node_message(request, labels)
        client = self.clients.alpha if alpha else self._client(address)
        fields: dict[str, Any] = {"parent": address.parent}
        if alpha or address.kind == QUEUED_RESOURCE:  # v2 has no such field for nodes
            fields["request_id"] = request_id(kinds.path(address))  # the same for a create's repeats
        if address.kind != QUEUED_RESOURCE:
            return self._start(client.create_node, node_id=address.name, node=node, **fields)
        queued = specs.queued_message(address, request, node, wait)
        if request.provisioning_model == FLEX_START:
            return flex_start.create(self.rest, address, queued, run_seconds(request), fields["request_id"])
        return self._start(
            client.create_queued_resource, queued_resource_id=address.name, queued_resource=queued, **fields
        )

    def delete(self, address: Address, resource: Resource, failures: int, key: str) -> OperationStatus:
        if address.kind != QUEUED_RESOURCE:
            return self._start(self._client(address).delete_node, name=kinds.path(address))
        # If deleting the queued resource fails, each node is tried in turn, those that bill first.
        nodes = sorted(
            zip(resource.nodes, resource.node_uids, strict=True),
            key=lambda pair: (pair[0].state != "READY", pair[0].state == "DELETING"),
        )
        targets = [None, *nodes] if resource.uid else [*nodes]
        if target := targets[failures % len(targets)]:
            node = self._same_node(address, last_part(target[0].name), target[1])
            return self._start(self.clients.v2.delete_node, name=node.name)
        method = self.clients.v2.delete_queued_resource
        return self._start(method, name=kinds.path(address), force=True, request_id=request_id(key))

    def deleting_urls(self, address: Address) -> list[str]:
        version = "v1" if address.kind == V1_NODE else "v2"
        url = f"https://{flex_start.API.host}/{version}/{kinds.path(address)}"
        return [f"{url}?force=true" if address.kind == QUEUED_RESOURCE else url]

    def update(self, address: Address, node_name: str, uid: str, edit: Edit) -> OperationStatus:
        node = specs.edited(self._same_node(address, node_name, uid), edit)  # Google replaces whole maps
        node.name = kinds.node_path(address, node_name)
        return self._start(self.clients.v2.update_node, node=node, update_mask={"paths": list(edit.after)})

    def act(
        self, address: Address, resource: Resource, action: str, arguments: dict[str, Any]
    ) -> OperationStatus:
        v1, v2, alpha = self.clients.v1, self.clients.v2, self.clients.alpha
        if action == "reset":
            return self._start(v2.reset_queued_resource, name=kinds.path(address))
        if action == "perform-maintenance" and address.kind == QUEUED_RESOURCE:
            due = [node for node in resource.nodes if node.upcoming_maintenance] or resource.nodes
            names = [last_part(node.name) for node in due]
            return self._start(
                alpha.perform_maintenance_queued_resource, name=kinds.path(address), node_names=names
            )
        methods: dict[str, Callable[..., Any]] = {
            "stop": self._client(address).stop_node,
            "start": self._client(address).start_node,
            "reimage": v1.reimage_node,
            "perform-maintenance": alpha.perform_maintenance,
            "simulate-maintenance": alpha.simulate_maintenance_event,
        }
        first = address.node_names[0]
        if len(address.node_names) > 1:  # it was read before all the others, which may have taken long
            self._same_node(address, first, resource.node_uids[0])
        return self._start(methods[action], name=kinds.node_path(address, first), **arguments)

    # Reads

    def get(self, address: Address) -> Observation:
        observation = self.reader.get(address)
        if not flex_start.has_begun(observation):
            return observation
        latest = self._get_with_run(address)
        # If it ended during the read, Google's clock must be read again to tell that from a preemption.
        return self._get_with_run(address) if _is_lost(latest) and not _is_lost(observation) else latest

    def _get_with_run(self, address: Address) -> Observation:
        self.reader.renew_lease()
        run = flex_start.read_run(self.rest, address)
        self.reader.renew_lease()
        return run.added_to(self.reader.get(address))  # a change relies on the get, so that comes last

    def observe(self, project: str, zone: str, watched: Sequence[Watched]) -> ZoneReading:
        """Lists the zone or gets by name, whichever takes fewer calls."""
        # A list shows v1 nodes differently from a get.
        listable = [each for each in watched if each.address.kind != V1_NODE]
        with_queued = any(each.address.kind == QUEUED_RESOURCE for each in listable)
        by_name, changes, calls = [each for each in watched if each.due], {}, 0
        list_calls = self.reader.calls_to_list(project, zone, with_queued)
        if sum(_calls_to_get(each.address) for each in listable if each.due) > list_calls:
            listing, calls = self.reader.list_zone(project, zone, with_queued), list_calls
            for address, digest, _ in listable:
                if listing.digest(address) != digest:
                    changes[address] = listing.observation(address)
            by_name = [each for each in by_name if each.address.kind == V1_NODE]
        for address, digest, _ in by_name:
            calls += _calls_to_get(address)
            if (observation := self.reader.get(address)).digest != digest:
                changes[address] = observation
        for address, observation in changes.items():
            if flex_start.has_begun(observation):
                changes[address] = flex_start.read_run(self.rest, address).added_to(observation)
        return ZoneReading(changes, calls)

    def list_zone(self, project: str, zone: str) -> list[Found]:
        return self.reader.list_zone(project, zone).everything()

    def find(self, path: str) -> tuple[Found, dict[str, Any]] | None:
        """A node of a queued resource stands for the whole of it."""
        _, project, _, zone, _, _ = path.split("/")
        listing = self.reader.list_zone(project, zone)
        for address in listing.addresses():
            nodes = [kinds.node_path(address, last_part(node.name)) for node in listing.nodes_of(address)]
            # A list can be stale or partial, so what we go by comes from a get.
            if path in (kinds.path(address), *nodes) and (resource := self.get(address).resource):
                return Found(address, resource), request_fields(listing, address)
        return None

    def operation(self, name: str) -> OperationStatus:
        return operations.get(self.reader, name)

    def operations(self, names: Sequence[str]) -> Iterator[OperationStatus]:
        return operations.get_many(self.reader, names)

    def was_deleted(self, address: Address, since: datetime) -> bool:
        return operations.was_deleted(self.reader, address, since)

    def check_zone(self, project: str, zone: str) -> None:
        self.reader.renew_lease()
        self.reader.node(f"projects/{project}/locations/{zone}/nodes/tpuyard")  # it need not exist
        self.reader.renew_lease()

    def zones(self, project: str) -> list[str]:
        pages = self.reader.pages(self.clients.v2.list_locations, {"name": f"projects/{project}"})
        return [last_part(location.name) for page in pages for location in page.locations]

    def accelerator_types(self, project: str, zone: str) -> list[str]:
        request = {"parent": f"projects/{project}/locations/{zone}"}
        pages = self.reader.pages(self.clients.v2.list_accelerator_types, request)
        return [each.type_ for page in pages for each in page.accelerator_types]

    def guest_attributes(self, address: Address, node_name: str, namespace: str = "") -> list[GuestAttribute]:
        request = {"name": kinds.node_path(address, node_name), "query_path": namespace and f"{namespace}/"}
        with as_cloud_errors():
            reply = self.clients.v2.get_guest_attributes(request, timeout=self.timeout)
        return [
            GuestAttribute(
                node=node_name, worker=worker, namespace=item.namespace, key=item.key, value=item.value
            )
            for worker, attributes in enumerate(reply.guest_attributes)  # a host is known by its position
            for item in attributes.query_value.items
        ]

    def _client(self, address: Address) -> Any:
        return self.clients.v1 if address.kind == V1_NODE else self.clients.v2

    def _start(self, method: Callable[..., Any], **request: Any) -> OperationStatus:
        with as_cloud_errors():
            return operations.status_of(method(request, timeout=self.timeout).operation)

    def _same_node(self, address: Address, node_name: str, uid: str) -> Message:
        """The node, unless its name has changed hands."""
        node = self.reader.node(kinds.node_path(address, node_name)).get(node_name)
        if not node or uid not in (uid_of(node), node.create_time.ToJsonString()):
            raise CloudError(Failure(Cause.NOT_FOUND, f"The node {node_name} is gone."))
        return node


def _is_lost(observation: Observation) -> bool:
    return not observation.resource or observation.resource.condition.is_lost


def _calls_to_get(address: Address) -> int:
    return len(address.node_names) + (address.kind == QUEUED_RESOURCE)
