"""Alarms: what needs a person."""

from flask import Blueprint

from orchestrator.ops import alarms
from tpuyard.models.cleanup import Alarm
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, current_context, now, reading

blueprint = Blueprint("alarms", __name__, url_prefix=API)


@blueprint.get("/alarms")
@allow(Role.VIEWER)
@endpoint()
def list_alarms(query: PageQuery) -> Page[Alarm]:
    """List the alarms that stand now"""
    with reading() as connection:
        return alarms.listed(connection, query, now(), current_context().settings)
