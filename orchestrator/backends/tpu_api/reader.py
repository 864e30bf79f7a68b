"""Reading nodes and queued resources: by name, or a zone at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from google.api_core.exceptions import MethodNotImplemented, NotFound, PermissionDenied

from orchestrator.backends import kinds
from orchestrator.backends.tpu_api.clients import Clients, as_cloud_errors
from orchestrator.backends.tpu_api.listing import Listing, Message, enum_name, is_waiting, uid_of
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.model.resource import Address, Observation, last_part

Reply = TypeVar("Reply")

PAGE_SIZE = 1000  # Google may send fewer
FEW_SLICES = 8  # up to here the nodes of a queued resource are read one by one
READS_WITHOUT_ALPHA = 1000  # after v2alpha1 was refused, before it is tried again


@dataclass(frozen=True)
class Reader:
    """Prefers v2alpha1, which alone shows maintenance, and uses v2 for a project that may not use that."""

    clients: Clients
    timeout: float
    renew_lease: Callable[[], None] = lambda: None
    """Called between the calls of a read that may need more than two."""
    _reads_without_alpha: dict[str, int] = field(default_factory=dict)  # by project
    _last_pages: dict[tuple[str, str], int] = field(default_factory=dict)  # by zone's full name and list

    def get(self, address: Address) -> Observation:
        listing = Listing(address.project, address.zone)
        if address.kind == kinds.QUEUED_RESOURCE:
            self._get_queued(address, listing)
        elif address.kind == kinds.V1_NODE:
            with as_cloud_errors():
                listing.nodes = self._found(self.clients.v1.get_node, kinds.path(address))
        else:
            listing.nodes = self.node(kinds.path(address))
        return listing.observation(address)

    def node(self, path: str) -> dict[str, Message]:
        """The node under its short name, or nothing."""
        return self._read(path, lambda client: self._found(client.get_node, path))

    def list_zone(self, project: str, zone: str, with_queued: bool = True) -> Listing:
        listing, parent = Listing(project, zone), f"projects/{project}/locations/{zone}"
        if with_queued:
            listing.queued = self._list("queued_resources", parent)
        listing.nodes = self._list("nodes", parent)
        return listing

    def calls_to_list(self, project: str, zone: str, with_queued: bool) -> int:
        """How many calls a list takes, going by the last time that this process listed the zone."""
        parent = f"projects/{project}/locations/{zone}"
        lists = ["nodes", "queued_resources"] if with_queued else ["nodes"]
        return sum(self._last_pages.get((parent, name), 1) for name in lists)

    def pages(self, method: Callable[..., Any], request: dict[str, str]) -> Iterator[Any]:
        """Paged by hand, since the client has no pager for locations or operations."""
        token = ""
        while True:
            with as_cloud_errors():
                page = method({**request, "page_size": PAGE_SIZE, "page_token": token}, timeout=self.timeout)
            if unreachable := getattr(page, "unreachable", None):
                raise CloudError(Failure(Cause.UNREACHABLE, f"{', '.join(unreachable)} cannot be reached."))
            yield page
            if not (token := page.next_page_token):
                return
            self.renew_lease()

    def _get_queued(self, address: Address, listing: Listing) -> None:
        listing.queued = self._queued(address)
        first = listing.queued.get(address.name)
        if first and is_waiting(first):
            return
        several = len(address.node_names) > 1
        if len(address.node_names) > FEW_SLICES:
            listing.nodes = self._list("nodes", address.parent)
        else:
            for name in address.node_names:
                if several:
                    self.renew_lease()
                listing.nodes |= self.node(kinds.node_path(address, name))
        if not several and bool(first) == bool(listing.nodes_of(address)):
            return
        # It may have come, gone or changed hands while we read its nodes.
        self.renew_lease()
        again = self._queued(address)
        same = first and address.name in again and uid_of(first) == uid_of(again[address.name])
        # Nodes that were missing while it was being built must not look like lost ones.
        if not same or enum_name(again[address.name].state, "state") != "ACTIVE":
            listing.queued = again

    def _queued(self, address: Address) -> dict[str, Message]:
        path = kinds.path(address)
        return self._read(path, lambda client: self._found(client.get_queued_resource, path))

    def _found(self, method: Callable[..., Any], path: str) -> dict[str, Message]:
        try:
            reply = method(name=path, timeout=self.timeout)
        except NotFound:
            return {}
        return {last_part(path): type(reply).pb(reply)}

    def _list(self, name: str, parent: str) -> dict[str, Message]:
        def read(client: Any) -> dict[str, Message]:
            self.renew_lease()
            found, pages, request = dict[str, Message](), 0, {"parent": parent, "page_size": PAGE_SIZE}
            for wrapped in getattr(client, f"list_{name}")(request, timeout=self.timeout).pages:
                page, pages = type(wrapped).pb(wrapped), pages + 1
                if page.unreachable:
                    raise CloudError(Failure(Cause.UNREACHABLE, f"Google cannot reach {parent}."))
                found |= {last_part(item.name): item for item in getattr(page, name)}
                self.renew_lease()
            self._last_pages[parent, name] = pages
            return found

        return self._read(parent, read)

    def _read(self, path: str, read: Callable[[Any], Reply]) -> Reply:
        project = path.split("/")[1]
        with as_cloud_errors():
            if left := self._reads_without_alpha.get(project):
                self._reads_without_alpha[project] = left - 1
                return read(self.clients.v2)
            try:
                return read(self.clients.alpha)
            except (PermissionDenied, MethodNotImplemented):
                self.renew_lease()
                reply = read(self.clients.v2)
                self._reads_without_alpha[project] = READS_WITHOUT_ALPHA
                return reply
