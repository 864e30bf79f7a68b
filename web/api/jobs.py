"""Jobs: the things that were asked of TPUs."""

from flask import Blueprint

from orchestrator.tpus import queries
from tpuyard.models.people import Role
from tpuyard.models.queries import JobQuery
from tpuyard.models.tpus import Job, Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, reading

blueprint = Blueprint("jobs", __name__, url_prefix=f"{API}/jobs")


@blueprint.get("")
@allow(Role.VIEWER)
@endpoint()
def list_jobs(query: JobQuery) -> Page[Job]:
    """List jobs, newest first"""
    with reading() as connection:
        return queries.jobs(connection, query)


@blueprint.get("/<id>")
@allow(Role.VIEWER)
@endpoint()
def get_job(id: str) -> Job:
    """Read a job, with Google's operations"""
    with reading() as connection:
        return queries.job(connection, id)
