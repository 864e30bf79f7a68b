"""What Google offers, as it said within the last ten minutes."""

from collections.abc import Sequence

from flask import Blueprint

from orchestrator.accounts import audit
from orchestrator.backends.tpu_api.catalogue import (
    ACCELERATOR_TYPES,
    RESERVATIONS,
    RUNTIME_VERSIONS,
    TENSORFLOW_VERSIONS,
    Item,
)
from orchestrator.db import paging
from orchestrator.limits import admission
from orchestrator.placement import availability
from tpuyard.models.catalogue import (
    AcceleratorTypeEntry,
    AvailabilityQuery,
    CatalogueQuery,
    ProjectQuery,
    ReservationEntry,
    ServiceIdentity,
    VersionEntry,
    ZoneEntry,
)
from tpuyard.models.fields import googles_type
from tpuyard.models.people import Role
from tpuyard.models.plan import Availability
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("catalogue", __name__, url_prefix=API)


@blueprint.get("/accelerator-types")
@allow(Role.VIEWER)
@endpoint()
def list_availability(query: AvailabilityQuery) -> Page[Availability]:
    """List where each type can be had, and for how much

    A member sees only what the offers cover.
    """
    with reading() as connection:
        return availability.page(connection, actor(), query, now(), current_context().settings)


@blueprint.get("/zones")
@allow(Role.VIEWER)
@endpoint()
def list_zones(query: CatalogueQuery) -> Page[ZoneEntry]:
    """List the zones that have TPUs"""
    return _page(current_context().catalogue.zones(_project(query)), query)


@blueprint.get("/zones/<zone>")
@allow(Role.VIEWER)
@endpoint()
def get_zone(zone: str, query: ProjectQuery) -> ZoneEntry:
    """Read a zone"""
    return current_context().catalogue.zone(_project(query), zone)


@blueprint.get("/zones/<zone>/accelerator-types")
@allow(Role.VIEWER)
@endpoint()
def list_accelerator_types(zone: str, query: CatalogueQuery) -> Page[AcceleratorTypeEntry]:
    """List a zone's accelerator types"""
    return _page(current_context().catalogue.entries(ACCELERATOR_TYPES, _project(query), zone), query)


@blueprint.get("/zones/<zone>/accelerator-types/<type>")
@allow(Role.VIEWER)
@endpoint()
def get_accelerator_type(zone: str, type: str, query: ProjectQuery) -> AcceleratorTypeEntry:
    """Read an accelerator type"""
    return current_context().catalogue.entry(ACCELERATOR_TYPES, _project(query), zone, googles_type(type))


@blueprint.get("/zones/<zone>/runtime-versions")
@allow(Role.VIEWER)
@endpoint()
def list_runtime_versions(zone: str, query: CatalogueQuery) -> Page[VersionEntry]:
    """List a zone's runtime versions"""
    return _page(current_context().catalogue.entries(RUNTIME_VERSIONS, _project(query), zone), query)


@blueprint.get("/zones/<zone>/runtime-versions/<version>")
@allow(Role.VIEWER)
@endpoint()
def get_runtime_version(zone: str, version: str, query: ProjectQuery) -> VersionEntry:
    """Read a runtime version"""
    return current_context().catalogue.entry(RUNTIME_VERSIONS, _project(query), zone, version)


@blueprint.get("/zones/<zone>/tensorflow-versions")
@allow(Role.VIEWER)
@endpoint()
def list_tensorflow_versions(zone: str, query: CatalogueQuery) -> Page[VersionEntry]:
    """List a zone's TensorFlow versions, for v1 TPU Nodes"""
    return _page(current_context().catalogue.entries(TENSORFLOW_VERSIONS, _project(query), zone), query)


@blueprint.get("/zones/<zone>/tensorflow-versions/<version>")
@allow(Role.VIEWER)
@endpoint()
def get_tensorflow_version(zone: str, version: str, query: ProjectQuery) -> VersionEntry:
    """Read a TensorFlow version"""
    return current_context().catalogue.entry(TENSORFLOW_VERSIONS, _project(query), zone, version)


@blueprint.get("/zones/<zone>/reservations")
@allow(Role.VIEWER)
@endpoint()
def list_reservations(zone: str, query: CatalogueQuery) -> Page[ReservationEntry]:
    """List the project's reservations in a zone"""
    return _page(current_context().catalogue.entries(RESERVATIONS, _project(query), zone), query)


@blueprint.post("/service-identity")
@allow(Role.ADMIN)
@endpoint()
def generate_service_identity(query: ProjectQuery) -> ServiceIdentity:
    """Have Google make the project's TPU service agent, unless it has one"""
    identity = current_context().catalogue.service_identity(_project(query))
    with writing() as tx:
        audit.record(
            tx, "identity.generated", f"Asked Google for the service agent {identity.email}.", actor()
        )
    return identity


def _project(query: ProjectQuery) -> str:
    project = query.project or current_context().settings.project
    with reading() as connection:
        admission.check_project(connection, actor(), project, current_context().settings)
    return project


def _page(entries: Sequence[Item], query: CatalogueQuery) -> Page[Item]:
    return paging.of_all(entries, query, lambda entry: entry.id)
