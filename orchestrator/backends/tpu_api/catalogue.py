"""What Google offers to a project: zones, accelerator types, versions and reservations."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from orchestrator.backends import shapes
from orchestrator.backends.lookups import Lookups
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.backends.tpu_api.clients import Clients, as_cloud_errors
from orchestrator.backends.tpu_api.listing import enum_name
from orchestrator.model import hardware
from orchestrator.model.clock import Clock
from orchestrator.model.errors import NotFound
from orchestrator.model.resource import last_part
from tpuyard.models.catalogue import (
    AcceleratorTypeEntry,
    Entry,
    ReservationEntry,
    ServiceIdentity,
    VersionEntry,
    ZoneEntry,
)
from tpuyard.models.fields import Zone

Item = TypeVar("Item", bound=Entry)

KEEP = timedelta(minutes=10)

_ZONE: TypeAdapter[str] = TypeAdapter(Zone)


@dataclass(frozen=True)
class Collection(Generic[Item]):
    """One of the lists that every zone has."""

    name: str
    field: str
    list_call: Callable[[Clients], Callable[..., Any]]
    get_call: Callable[[Clients], Callable[..., Any]] | None
    entry: Callable[[Any], Item]
    others: Callable[[str, str], list[Item]] = lambda project, zone: []
    """Those that only Compute Engine has."""


def _accelerator_type(found: Any) -> AcceleratorTypeEntry:
    return AcceleratorTypeEntry(
        **_names(found),
        type=found.type_,
        chips=hardware.chips(found.type_),
        topologies=[config.topology for config in found.accelerator_configs],
    )


def _compute_types(project: str, zone: str) -> list[AcceleratorTypeEntry]:
    return [
        AcceleratorTypeEntry(
            id=type,
            name=f"projects/{project}/zones/{zone}/machineTypes/{shapes.SHAPES[type].machine_type}",
            type=type,
            chips=hardware.chips(type),
            topologies=[shapes.SHAPES[type].topology],
        )
        for type in filter(shapes.is_compute_only, shapes.types_in(zone))
    ]


def _version(found: Any) -> VersionEntry:
    return VersionEntry(**_names(found), version=found.version)


def _reservation(found: Any) -> ReservationEntry:
    message = type(found).pb(found)
    return ReservationEntry(
        **_names(found),
        state=enum_name(message, "state"),
        accelerator_type=message.standard.resource_type,
        size=message.standard.size,
        capacity_units=enum_name(message.standard, "capacity_units"),
    )


ACCELERATOR_TYPES = Collection(
    "acceleratorTypes",
    "accelerator_types",
    lambda clients: clients.v2.list_accelerator_types,
    lambda clients: clients.v2.get_accelerator_type,
    _accelerator_type,
    _compute_types,
)
RUNTIME_VERSIONS = Collection(
    "runtimeVersions",
    "runtime_versions",
    lambda clients: clients.v2.list_runtime_versions,
    lambda clients: clients.v2.get_runtime_version,
    _version,
)
TENSORFLOW_VERSIONS = Collection(
    "tensorflowVersions",
    "tensorflow_versions",
    lambda clients: clients.v1.list_tensor_flow_versions,
    lambda clients: clients.v1.get_tensor_flow_version,
    _version,
)
RESERVATIONS = Collection(
    "reservations", "reservations", lambda clients: clients.alpha.list_reservations, None, _reservation
)


@dataclass(frozen=True)
class Catalogue:
    backend: TpuApi
    lookups: Lookups
    clock: Clock

    def zones(self, project: str) -> list[ZoneEntry]:
        """By name."""
        parent, method = f"projects/{project}", self.backend.clients.v2.list_locations
        return self._list(parent, method, {"name": parent}, "locations", _zone)

    def zone(self, project: str, zone: str) -> ZoneEntry:
        return self._get(self.backend.clients.v2.get_location, _parent(project, zone), _zone)

    def entries(self, collection: Collection[Item], project: str, zone: str) -> list[Item]:
        """By name."""
        parent, method = _parent(project, zone), collection.list_call(self.backend.clients)
        key = f"{parent}/{collection.name}"
        listed = self._list(key, method, {"parent": parent}, collection.field, collection.entry)
        return sorted([*listed, *collection.others(project, zone)], key=lambda each: each.id)

    def entry(self, collection: Collection[Item], project: str, zone: str, id: str) -> Item:
        id = id.strip().lower()
        if not collection.get_call or not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,99}", id):
            raise NotFound(f"There is no {id[:80]!r} among the {collection.field.replace('_', ' ')}.")
        if other := next((each for each in collection.others(project, zone) if each.id == id), None):
            return other
        name = f"{_parent(project, zone)}/{collection.name}/{id}"
        return self._get(collection.get_call(self.backend.clients), name, collection.entry)

    def service_identity(self, project: str) -> ServiceIdentity:
        """Has Google make the project's TPU service agent, unless it has one."""
        known = self.zones(project)
        if not known:
            raise NotFound(f"Google lists no zone for the project {project}.")

        @as_cloud_errors()
        def fetch() -> ServiceIdentity:
            request = {"parent": known[0].name}  # the call needs a zone, although the agent is the project's
            reply = self.backend.clients.v2.generate_service_identity(request, timeout=self.backend.timeout)
            return ServiceIdentity(email=reply.identity.email)

        return self.lookups.ask(("identity", project), fetch, self.clock(), keep=None)

    def _list(
        self,
        key: str,
        method: Callable[..., Any],
        request: dict[str, str],
        field: str,
        entry: Callable[[Any], Item],
    ) -> list[Item]:
        def fetch() -> list[Item]:
            found = (
                item for page in self.backend.reader.pages(method, request) for item in getattr(page, field)
            )
            return sorted(map(entry, found), key=lambda each: each.id)

        return self.lookups.ask(key, fetch, self.clock(), KEEP)

    def _get(self, method: Callable[..., Any], name: str, entry: Callable[[Any], Item]) -> Item:
        @as_cloud_errors()
        def fetch() -> Item:
            return entry(method({"name": name}, timeout=self.backend.timeout))

        return self.lookups.ask(name, fetch, self.clock(), KEEP)


def _parent(project: str, zone: str) -> str:
    try:
        return f"projects/{project}/locations/{_ZONE.validate_python(zone)}"
    except ValidationError:
        raise NotFound(f"There is no zone {zone[:80]!r}: a zone looks like us-east5-b.") from None


def _zone(found: Any) -> ZoneEntry:
    return ZoneEntry(**_names(found), zone=last_part(found.name))


def _names(found: Any) -> dict[str, Any]:
    return {"id": last_part(found.name), "name": found.name}
