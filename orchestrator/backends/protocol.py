"""What the service needs of one of Google's APIs."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol, Self

from orchestrator.model.resource import Address, Edit, Found, Observation, OperationStatus, Resource
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

ABSENT = "absent"
"""The digest of a resource that does not exist."""


class Watched(NamedTuple):
    address: Address
    digest: str | None
    """That of its last observation."""
    due: bool
    """Whether it is worth a call of its own now."""


class ZoneReading(NamedTuple):
    changes: dict[Address, Observation]
    calls: int


class Backend(Protocol):
    """Each method has a deadline, raises `CloudError` when Google refuses, and never waits for a build.

    What a kind of resource can do takes no call to know, and is in `kinds`.
    """

    def keeping_lease(self, renew: Callable[[], None]) -> Self:
        """This backend, calling `renew` between the calls of a method that may need more than two."""

    def validate(self, request: TpuRequest) -> None:
        """Raises `Invalid` for a request that this API cannot express. Makes no call."""

    def create(
        self, address: Address, request: TpuRequest, labels: dict[str, str], wait: timedelta
    ) -> OperationStatus:
        """Asks for the resource, with our `labels`. Google may keep it in its queue for as long as `wait`.

        If that takes several calls and a later one is refused, it answers with an operation that has failed.
        """

    def get(self, address: Address) -> Observation:
        """Reads by name. It finds nothing only if Google says that there is nothing."""

    def delete(self, address: Address, resource: Resource, failures: int, key: str) -> OperationStatus:
        """Removes the resource, or a part of it that is in the way after so many `failures`.

        `key` is the same only for calls that Google may treat as one.
        """

    def deleting_urls(self, address: Address) -> list[str]:
        """Where DELETE must be sent, until each succeeds, to remove all of it. Makes no call."""

    def act(
        self, address: Address, resource: Resource, action: str, arguments: dict[str, Any]
    ) -> OperationStatus:
        """Stops, starts, resets or the like."""

    def update(self, address: Address, node_name: str, uid: str, edit: Edit) -> OperationStatus:
        """Edits one node, and keeps what others have set on it."""

    def operation(self, name: str) -> OperationStatus: ...

    def operations(self, names: Sequence[str]) -> Iterator[OperationStatus]:
        """Several operations of one zone, in as few calls as it can."""

    def observe(self, project: str, zone: str, watched: Sequence[Watched]) -> ZoneReading:
        """Finds which of the due resources have changed, and others too if that costs no call."""

    def list_zone(self, project: str, zone: str) -> list[Found]:
        """Everything in the zone, whoever made it. Never only a part."""

    def find(self, path: str) -> tuple[Found, dict[str, Any]] | None:
        """The resource of that full name, and the fields of a request that would have made it."""

    def was_deleted(self, address: Address, since: datetime) -> bool:
        """Whether Google has a record of a call that deleted the resource, or one of its nodes."""

    def check_zone(self, project: str, zone: str) -> None:
        """Raises unless the zone answers."""

    def zones(self, project: str) -> list[str]: ...

    def accelerator_types(self, project: str, zone: str) -> list[str]: ...

    def guest_attributes(
        self, address: Address, node_name: str, namespace: str = ""
    ) -> list[GuestAttribute]: ...
