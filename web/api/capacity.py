"""What we last saw of each zone's capacity."""

from flask import Blueprint

from orchestrator.placement.overview import overview
from tpuyard.models.capacity import Capacity, CapacityQuery
from tpuyard.models.people import Role
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, current_context, now, reading

blueprint = Blueprint("capacity", __name__, url_prefix=API)


@blueprint.get("/capacity")
@allow(Role.VIEWER)
@endpoint()
def list_capacity(query: CapacityQuery) -> Page[Capacity]:
    """List Google's last answer for each project, type, provisioning model and zone"""
    with reading() as connection:
        return overview(connection, query, now(), current_context().settings)
