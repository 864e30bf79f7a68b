"""Every call that the lifecycle makes to Google. Each has a deadline, and none waits for an operation."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import tpu_v2, tpu_v2alpha1

from orchestrator.cloud import specs
from orchestrator.cloud.clients import Clients, sorted_errors
from orchestrator.cloud.errors import FORGOTTEN, Cause, CloudError, Failure, classify
from orchestrator.cloud.listing import Listing, Message, is_waiting
from orchestrator.cloud.values import Address, Kind, Progress, Sighting, last_part
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

PAGE_SIZE = 1000  # a wish: Google chooses how many it sends
FEW_SLICES = 8  # up to here the nodes of a queued resource are read one by one

_NODE_TYPES = {
    "google.cloud.tpu.v2.Node": tpu_v2.Node.pb(),
    "google.cloud.tpu.v2alpha1.Node": tpu_v2alpha1.Node.pb(),
}


class Gateway:
    """Changes go through v2 where it has the call. Reads go through v2alpha1, which shows maintenance."""

    def __init__(self, clients: Clients, timeout: timedelta) -> None:
        self.clients = clients
        self.timeout = timeout.total_seconds()

    def create(
        self, address: Address, request: TpuRequest, our_labels: dict[str, str], wait: timedelta
    ) -> Progress:
        client, node = self._client_and_node(request, our_labels)
        if address.kind != Kind.QUEUED:
            return self._start(client.create_node, parent=address.parent, node_id=address.name, node=node)
        return self._start(
            client.create_queued_resource,
            parent=address.parent,
            queued_resource_id=address.name,
            queued_resource=specs.queued_message(address, request, node, wait),
        )

    def delete(self, address: Address, node_name: str | None) -> Progress:
        """Deletes the resource, or just one of its nodes."""
        if address.kind == Kind.QUEUED and not node_name:
            return self._start(self.clients.v2.delete_queued_resource, name=address.path, force=True)
        return self._start(
            self._client(address).delete_node, name=address.node_path(node_name or address.name)
        )

    def update(
        self,
        address: Address,
        node_name: str,
        request: TpuRequest,
        our_labels: dict[str, str],
        fields: list[str],
    ) -> Progress:
        client, node = self._client_and_node(request, our_labels)
        node.name = address.node_path(node_name)
        return self._start(client.update_node, node=node, update_mask={"paths": fields})

    def act(self, address: Address, node_name: str, action: str, arguments: dict[str, Any]) -> Progress:
        v1, v2, alpha = self.clients.v1, self.clients.v2, self.clients.alpha
        if action == "reset":
            return self._start(v2.reset_queued_resource, name=address.path)
        if action == "perform-maintenance" and address.kind == Kind.QUEUED:
            method = alpha.perform_maintenance_queued_resource
            return self._start(method, name=address.path, **arguments)
        methods: dict[str, Callable[..., Any]] = {
            "stop": self._client(address).stop_node,
            "start": self._client(address).start_node,
            "reimage": v1.reimage_node,
            "perform-maintenance": alpha.perform_maintenance,
            "simulate-maintenance": alpha.simulate_maintenance_event,
        }
        return self._start(methods[action], name=address.node_path(node_name), **arguments)

    def operation(self, name: str) -> Progress:
        with sorted_errors():
            try:
                return _progress(self.clients.v2.get_operation({"name": name}, timeout=self.timeout))
            except NotFound:
                return Progress(name, True, FORGOTTEN)

    def get(self, address: Address) -> Sighting:
        """Only NOT_FOUND means absent. Any other error is raised."""
        listing = Listing(address.project, address.zone)
        if address.kind == Kind.QUEUED:
            self._get(self.clients.alpha.get_queued_resource, address.path, listing.queued)
            if any(is_waiting(queued) for queued in listing.queued.values()):
                return listing.sighting(address)
        if len(address.node_names) > FEW_SLICES:
            self._list(self.clients.alpha.list_nodes, address.parent, "nodes", listing.nodes)
        else:
            client = self.clients.v1 if address.kind == Kind.V1_NODE else self.clients.alpha
            for name in address.node_names:
                self._get(client.get_node, address.node_path(name), listing.nodes)
        if address.kind == Kind.QUEUED and listing.nodes and not listing.queued:
            # Either the nodes have outlived it, or its create landed between our calls.
            self._get(self.clients.alpha.get_queued_resource, address.path, listing.queued)
        return listing.sighting(address)

    def list_zone(self, project: str, zone: str, with_queued: bool = True) -> Listing:
        """The whole zone, or an error: never a part of it."""
        listing, parent = Listing(project, zone), f"projects/{project}/locations/{zone}"
        alpha = self.clients.alpha
        if with_queued:
            listing.queued_pages = self._list(
                alpha.list_queued_resources, parent, "queued_resources", listing.queued
            )
        listing.node_pages = self._list(alpha.list_nodes, parent, "nodes", listing.nodes)
        return listing

    def zones(self, project: str) -> list[str]:
        found = self.all_pages(self.clients.v2.list_locations, {"name": f"projects/{project}"}, "locations")
        return [last_part(location.name) for location in found]

    def all_pages(self, method: Callable[..., Any], request: dict[str, str], field: str) -> list[Any]:
        """A whole catalogue, or an error. Paged by hand, since the client has no pager for locations."""
        found, token = [], ""
        while True:
            with sorted_errors():
                page = method({**request, "page_size": PAGE_SIZE, "page_token": token}, timeout=self.timeout)
            if unreachable := getattr(page, "unreachable", None):
                raise CloudError(Failure(Cause.UNREACHABLE, f"{', '.join(unreachable)} cannot be reached."))
            found += list(getattr(page, field))
            if not (token := page.next_page_token):
                return found

    def guest_attributes(self, address: Address, node_name: str, namespace: str = "") -> list[GuestAttribute]:
        request = {"name": address.node_path(node_name), "query_path": namespace and f"{namespace}/"}
        with sorted_errors():
            reply = self.clients.v2.get_guest_attributes(request, timeout=self.timeout)
        return [
            GuestAttribute(
                node=node_name, worker=worker, namespace=item.namespace, key=item.key, value=item.value
            )
            for worker, attributes in enumerate(reply.guest_attributes)  # a host is known by its position
            for item in attributes.query_value.items
        ]

    def _client(self, address: Address) -> Any:
        return self.clients.v1 if address.kind == Kind.V1_NODE else self.clients.v2

    def _client_and_node(self, request: TpuRequest, our_labels: dict[str, str]) -> tuple[Any, Message]:
        """The request's Node, in the version that can hold it."""
        node = specs.node_message(request, our_labels)
        if request.tensorflow_version:
            return self.clients.v1, node
        if specs.needs_alpha(request):
            return self.clients.alpha, node
        return self.clients.v2, specs.as_v2(node)

    def _start(self, method: Callable[..., Any], **request: Any) -> Progress:
        with sorted_errors():
            return _progress(method(request, timeout=self.timeout).operation)

    def _get(self, method: Callable[..., Any], path: str, found: dict[str, Message]) -> None:
        with sorted_errors():
            try:
                reply = method(name=path, timeout=self.timeout)
            except NotFound:
                return
        found[last_part(path)] = type(reply).pb(reply)

    def _list(self, method: Callable[..., Any], parent: str, field: str, found: dict[str, Message]) -> int:
        """Reads every page into `found`, and returns how many there were."""
        pages = 0
        with sorted_errors():
            for wrapped in method({"parent": parent, "page_size": PAGE_SIZE}, timeout=self.timeout).pages:
                page, pages = type(wrapped).pb(wrapped), pages + 1
                if page.unreachable:
                    raise CloudError(Failure(Cause.UNREACHABLE, f"Google cannot reach {parent}."))
                found.update((last_part(item.name), item) for item in getattr(page, field))
        return pages


def _progress(operation: Message) -> Progress:
    error, result = operation.error, operation.response
    node_type = _NODE_TYPES.get(result.TypeName())
    return Progress(
        name=operation.name,
        done=operation.done,
        failure=classify(error.code, error.message) if error.code else None,
        made=str(node_type.FromString(result.value).id) if node_type else None,
    )
