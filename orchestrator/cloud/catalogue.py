"""What Google offers to a project: zones, accelerator types, versions and reservations."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from orchestrator import hardware
from orchestrator.cloud.clients import Clients
from orchestrator.cloud.listing import enum_name
from orchestrator.cloud.values import last_part
from orchestrator.refusals import NotFound
from orchestrator.yard import Yard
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
class Shelf(Generic[Item]):
    """One of the lists that every zone has."""

    collection: str
    field: str
    list_call: Callable[[Clients], Callable[..., Any]]
    get_call: Callable[[Clients], Callable[..., Any]] | None
    entry: Callable[[Any], Item]


def _accelerator_type(found: Any) -> AcceleratorTypeEntry:
    return AcceleratorTypeEntry(
        **_names(found),
        type=found.type_,
        chips=hardware.chips(found.type_),
        topologies=[config.topology for config in found.accelerator_configs],
    )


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


ACCELERATOR_TYPES = Shelf(
    "acceleratorTypes",
    "accelerator_types",
    lambda clients: clients.v2.list_accelerator_types,
    lambda clients: clients.v2.get_accelerator_type,
    _accelerator_type,
)
RUNTIME_VERSIONS = Shelf(
    "runtimeVersions",
    "runtime_versions",
    lambda clients: clients.v2.list_runtime_versions,
    lambda clients: clients.v2.get_runtime_version,
    _version,
)
TENSORFLOW_VERSIONS = Shelf(
    "tensorflowVersions",
    "tensorflow_versions",
    lambda clients: clients.v1.list_tensor_flow_versions,
    lambda clients: clients.v1.get_tensor_flow_version,
    _version,
)
RESERVATIONS = Shelf(
    "reservations", "reservations", lambda clients: clients.alpha.list_reservations, None, _reservation
)


def zones(yard: Yard, project: str) -> list[ZoneEntry]:
    """By name."""

    def fetch() -> list[ZoneEntry]:
        found = yard.gateway.all_pages(yard.gateway.clients.v2.list_locations, {"name": parent}, "locations")
        return sorted(map(_zone, found), key=lambda entry: entry.id)

    parent = f"projects/{project}"
    return yard.lookups.ask(parent, fetch, yard.clock(), KEEP)


def zone(yard: Yard, project: str, zone: str) -> ZoneEntry:
    return _get(yard, yard.gateway.clients.v2.get_location, _parent(project, zone), _zone)


def entries(yard: Yard, shelf: Shelf[Item], project: str, zone: str) -> list[Item]:
    """By name."""

    def fetch() -> list[Item]:
        found = yard.gateway.all_pages(shelf.list_call(yard.gateway.clients), {"parent": parent}, shelf.field)
        return sorted(map(shelf.entry, found), key=lambda entry: entry.id)

    parent = _parent(project, zone)
    return yard.lookups.ask(f"{parent}/{shelf.collection}", fetch, yard.clock(), KEEP)


def entry(yard: Yard, shelf: Shelf[Item], project: str, zone: str, id: str) -> Item:
    id = id.strip().lower()
    if not shelf.get_call or not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,99}", id):
        raise NotFound(f"There is no {id[:80]!r} among the {shelf.field.replace('_', ' ')}.")
    name = f"{_parent(project, zone)}/{shelf.collection}/{id}"
    return _get(yard, shelf.get_call(yard.gateway.clients), name, shelf.entry)


def service_identity(yard: Yard, project: str) -> ServiceIdentity:
    """Has Google make the project's TPU service agent, unless it has one."""

    def fetch() -> ServiceIdentity:
        generate = yard.gateway.clients.v2.generate_service_identity
        return ServiceIdentity(
            email=generate({"parent": parent}, timeout=yard.gateway.timeout).identity.email
        )

    known = zones(yard, project)
    if not known:
        raise NotFound(f"Google lists no zone for the project {project}.")
    parent = known[0].name  # the call needs a zone, although the agent is the project's
    return yard.lookups.ask(("identity", project), fetch, yard.clock(), keep=None)


def _get(yard: Yard, method: Callable[..., Any], name: str, entry: Callable[[Any], Item]) -> Item:
    return yard.lookups.ask(
        name, lambda: entry(method({"name": name}, timeout=yard.gateway.timeout)), yard.clock(), KEEP
    )


def _parent(project: str, zone: str) -> str:
    try:
        return f"projects/{project}/locations/{_ZONE.validate_python(zone)}"
    except ValidationError:
        raise NotFound(f"There is no zone {zone[:80]!r}: a zone looks like us-east5-b.") from None


def _zone(found: Any) -> ZoneEntry:
    return ZoneEntry(**_names(found), zone=last_part(found.name))


def _names(found: Any) -> dict[str, Any]:
    return {"id": last_part(found.name), "name": found.name}
