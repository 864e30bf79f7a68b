"""What Google offers to a project."""

from tpuyard.models.fields import Input, Project, Reply
from tpuyard.models.queries import PageQuery


class ProjectQuery(Input):
    project: Project | None = None
    """By default, the installation's."""


class CatalogueQuery(PageQuery, ProjectQuery):
    pass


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
