"""Every call that the lifecycle makes to Google. Each has a deadline, and none waits for an operation."""

import copy
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Self, TypeVar

from google.api_core.exceptions import MethodNotImplemented, NotFound, PermissionDenied
from google.cloud import tpu_v2, tpu_v2alpha1

from orchestrator.cloud import specs
from orchestrator.cloud.clients import Clients, sorted_errors
from orchestrator.cloud.errors import FORGOTTEN, Cause, CloudError, Failure, classify
from orchestrator.cloud.listing import Listing, Message, enum_name, is_waiting, uid_of
from orchestrator.cloud.values import Address, Edit, Kind, Progress, Sighting, last_part
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

Reply = TypeVar("Reply")

PAGE_SIZE = 1000  # a wish: Google chooses how many it sends
FEW_SLICES = 8  # up to here the nodes of a queued resource are read one by one
READS_WITHOUT_ALPHA = 1000  # after v2alpha1 was refused, before it is tried again
MOST_OPERATION_PAGES = 100

_RESULTS = {
    kind.pb().DESCRIPTOR.full_name: kind.pb()
    for version in (tpu_v2, tpu_v2alpha1)
    for kind in (version.Node, version.QueuedResource)
}


class Gateway:
    """Changes go through v2 where it has the call. Reads prefer v2alpha1, which shows maintenance."""

    def __init__(self, clients: Clients, timeout: timedelta) -> None:
        self.clients = clients
        self.timeout = timeout.total_seconds()
        self._reads_without_alpha: dict[str, int] = {}  # by project
        self._keep_lease: Callable[[], None] = lambda: None

    def keeping(self, lease: Callable[[], None]) -> Self:
        """This gateway, calling `lease` between the calls of a step that may need more than two."""
        gateway = copy.copy(self)
        gateway._keep_lease = lease
        return gateway

    def create(
        self, address: Address, request: TpuRequest, our_labels: dict[str, str], wait: timedelta
    ) -> Progress:
        client, node = self._client_and_node(request, our_labels)
        # A name is used for one create and its repeats, so Google can tell a repeat by this id.
        once = {"request_id": _request_id(address.path)}
        if address.kind != Kind.QUEUED:
            once = once if client is self.clients.alpha else {}  # v2 has no such field for nodes
            return self._start(
                client.create_node, parent=address.parent, node_id=address.name, node=node, **once
            )
        return self._start(
            client.create_queued_resource,
            parent=address.parent,
            queued_resource_id=address.name,
            queued_resource=specs.queued_message(address, request, node, wait),
            **once,
        )

    def delete(self, address: Address, key: str) -> Progress:
        """Deletes the resource. `key` is the same only for calls that Google may treat as one."""
        if address.kind == Kind.QUEUED:
            method = self.clients.v2.delete_queued_resource
            return self._start(method, name=address.path, force=True, request_id=_request_id(key))
        return self._start(self._client(address).delete_node, name=address.path)

    def delete_node(self, address: Address, node_name: str, uid: str) -> Progress:
        """Deletes one node of a queued resource."""
        return self._start(self.clients.v2.delete_node, name=self._same_node(address, node_name, uid).name)

    def update(self, address: Address, node_name: str, uid: str, edit: Edit) -> Progress:
        """Google replaces a whole map, so this reads the node first, to keep what others have set."""
        node = specs.edited(self._same_node(address, node_name, uid), edit)
        node.name = address.node_path(node_name)
        return self._start(self.clients.v2.update_node, node=node, update_mask={"paths": list(edit.after)})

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
            self._get_queued(address, listing)
        elif address.kind == Kind.V1_NODE:
            with sorted_errors():
                listing.nodes = _found(self.clients.v1.get_node, address.path, self.timeout)
        else:
            listing.nodes = self._get("get_node", address.path)
        return listing.sighting(address)

    def list_zone(self, project: str, zone: str, with_queued: bool = True) -> Listing:
        """The whole zone, or an error: never a part of it."""
        listing, parent = Listing(project, zone), f"projects/{project}/locations/{zone}"
        if with_queued:
            listing.queued_pages = self._list("queued_resources", parent, listing.queued)
        listing.node_pages = self._list("nodes", parent, listing.nodes)
        return listing

    def check_zone(self, project: str, zone: str) -> None:
        """Raises unless the zone answers. The name that it asks for need not exist."""
        self._keep_lease()
        self._get("get_node", f"projects/{project}/locations/{zone}/nodes/tpuyard")
        self._keep_lease()

    def was_deleted(self, address: Address, since: datetime) -> bool:
        """Whether Google has a record of a call that deleted the resource, or one of its nodes."""
        # Replies mix project ids and numbers, so names are compared from the zone on.
        paths = [address.path, *map(address.node_path, address.node_names)]
        targets = {path.partition("/locations/")[2] for path in paths}
        request = {"name": address.parent}
        for page in islice(self._pages(self.clients.v2.list_operations, request), MOST_OPERATION_PAGES):
            for operation in page.operations:
                # Google sends this under two type names, with the same field numbers.
                about = tpu_v2.OperationMetadata.pb().FromString(operation.metadata.value)
                is_ours = about.target.partition("/locations/")[2] in targets
                deletes = about.verb == "delete" and not operation.error.code
                if is_ours and deletes and about.create_time.ToDatetime(UTC) >= since:
                    return True
        return False

    def zones(self, project: str) -> list[str]:
        found = self.all_pages(self.clients.v2.list_locations, {"name": f"projects/{project}"}, "locations")
        return [last_part(location.name) for location in found]

    def all_pages(self, method: Callable[..., Any], request: dict[str, str], field: str) -> list[Any]:
        """A whole catalogue, or an error. Paged by hand, since the client has no pager for locations."""
        return [item for page in self._pages(method, request) for item in getattr(page, field)]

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

    def _get_queued(self, address: Address, listing: Listing) -> None:
        listing.queued = self._get("get_queued_resource", address.path)
        first = listing.queued.get(address.name)
        if first and is_waiting(first):
            return
        several = len(address.node_names) > 1
        if len(address.node_names) > FEW_SLICES:
            self._list("nodes", address.parent, listing.nodes)
        else:
            for name in address.node_names:
                if several:
                    self._keep_lease()
                listing.nodes |= self._get("get_node", address.node_path(name))
        if not several and bool(first) == bool(listing.nodes):
            return
        # It may have come, gone or changed hands while we read its nodes.
        self._keep_lease()
        again = self._get("get_queued_resource", address.path)
        same = first and address.name in again and uid_of(first) == uid_of(again[address.name])
        # Nodes that were missing while it was being built must not look like lost ones.
        if not same or enum_name(again[address.name].state, "state") != "ACTIVE":
            listing.queued = again

    def _same_node(self, address: Address, node_name: str, uid: str) -> Message:
        node = self._get("get_node", address.node_path(node_name)).get(node_name)
        if not node or uid not in (uid_of(node), node.create_time.ToJsonString()):
            raise CloudError(Failure(Cause.NOT_FOUND, f"The node {node_name} is gone."))
        return node

    def _get(self, method: str, path: str) -> dict[str, Message]:
        return self._read(path, lambda client: _found(getattr(client, method), path, self.timeout))

    def _list(self, field: str, parent: str, found: dict[str, Message]) -> int:
        """Reads every page into `found`, and returns how many there were."""

        def read(client: Any) -> int:
            self._keep_lease()
            request = {"parent": parent, "page_size": PAGE_SIZE}
            pages = 0
            for wrapped in getattr(client, f"list_{field}")(request, timeout=self.timeout).pages:
                page, pages = type(wrapped).pb(wrapped), pages + 1
                if page.unreachable:
                    raise CloudError(Failure(Cause.UNREACHABLE, f"Google cannot reach {parent}."))
                found.update((last_part(item.name), item) for item in getattr(page, field))
                self._keep_lease()
            return pages

        return self._read(parent, read)

    def _read(self, path: str, read: Callable[[Any], Reply]) -> Reply:
        """Reads through v2alpha1, or through v2 for a project that may not use it."""
        project = path.split("/")[1]
        with sorted_errors():
            if left := self._reads_without_alpha.get(project):
                self._reads_without_alpha[project] = left - 1
                return read(self.clients.v2)
            try:
                return read(self.clients.alpha)
            except (PermissionDenied, MethodNotImplemented):
                self._keep_lease()
                reply = read(self.clients.v2)
                self._reads_without_alpha[project] = READS_WITHOUT_ALPHA
                return reply

    def _pages(self, method: Callable[..., Any], request: dict[str, str]) -> Iterator[Any]:
        token = ""
        while True:
            with sorted_errors():
                page = method({**request, "page_size": PAGE_SIZE, "page_token": token}, timeout=self.timeout)
            if unreachable := getattr(page, "unreachable", None):
                raise CloudError(Failure(Cause.UNREACHABLE, f"{', '.join(unreachable)} cannot be reached."))
            yield page
            if not (token := page.next_page_token):
                return
            self._keep_lease()


def _found(method: Callable[..., Any], path: str, timeout: float) -> dict[str, Message]:
    """The resource under its short name, or nothing."""
    try:
        reply = method(name=path, timeout=timeout)
    except NotFound:
        return {}
    return {last_part(path): type(reply).pb(reply)}


def _request_id(key: str) -> str:
    """Google asks for a UUID of version 4."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_URL, key).bytes, version=4))


def _progress(operation: Message) -> Progress:
    error, result = operation.error, operation.response
    kind = _RESULTS.get(result.TypeName())
    return Progress(
        name=operation.name,
        done=operation.done,
        failure=classify(error.code, error.message) if error.code else None,
        made=uid_of(kind.FromString(result.value)) if kind else None,
    )
