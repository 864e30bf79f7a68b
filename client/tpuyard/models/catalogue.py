"""What Google offers to a project."""

from typing import Annotated

from pydantic import AfterValidator, Field

from tpuyard.models.fields import Input, Project, ProvisioningModel, Reply, ZonePattern, googles_type
from tpuyard.models.queries import PageQuery


class ProjectQuery(Input):
    project: Project | None = None
    """By default, the installation's."""


class CatalogueQuery(PageQuery, ProjectQuery):
    pass


class AvailabilityQuery(CatalogueQuery):
    accelerator_type: Annotated[str, Field(max_length=40), AfterValidator(googles_type)] | None = None
    """A type, or a pattern such as `v6e-*`."""
    zone: ZonePattern | None = None
    """A zone, a region or a pattern."""
    provisioning_model: ProvisioningModel | None = None
    """By default on-demand, those with a list price, and those that an offer names."""


class Entry(Reply):
    id: str
    """What to write in a request."""
    name: str
    """Google's full resource name."""


class ZoneEntry(Entry):
    zone: str


class AcceleratorTypeEntry(Entry):
    type: str
    chips: int
    topologies: list[str]


class VersionEntry(Entry):
    version: str


class ReservationEntry(Entry):
    state: str
    accelerator_type: str
    size: int
    capacity_units: str
    """Whether `size` counts chips or cores."""


class ServiceIdentity(Reply):
    email: str
