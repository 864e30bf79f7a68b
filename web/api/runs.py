"""Runs: asking for them, reading them and cancelling them."""

from flask import Blueprint, request

from orchestrator.runs import commands, queries
from orchestrator.runs.submit import submit
from tpuyard.models.people import Role
from tpuyard.models.runs import NewRun, Run, RunQuery, Runs
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint, json_object
from web.context import API, actor, reading, writing

blueprint = Blueprint("runs", __name__, url_prefix=f"{API}/runs")


@blueprint.post("")
@allow(Role.MEMBER)
@endpoint(202, raw_body=NewRun, headers={"Idempotency-Key": "A repeat gets the same runs."})
def create_run() -> Runs:
    """Ask for a run, or with `count` for a sweep

    The installation's defaults fill in what is left out. With `on`, give no field about the TPU.
    """
    fields = json_object()
    with writing() as tx:
        return submit(tx, actor(), fields, request.headers.get("Idempotency-Key"))


@blueprint.get("")
@allow(Role.VIEWER)
@endpoint()
def list_runs(query: RunQuery) -> Page[Run]:
    """List runs, newest first"""
    with reading() as connection:
        return queries.runs(connection, actor(), query)


@blueprint.get("/<ref>")
@allow(Role.VIEWER)
@endpoint()
def get_run(ref: str) -> Run:
    """Read a run, by id or by name"""
    with reading() as connection:
        return queries.run(connection, actor(), ref)


@blueprint.delete("/<ref>")
@allow(Role.MEMBER)
@endpoint(202)
def cancel_run(ref: str) -> Runs:
    """Cancel a run, or by its name all of a sweep

    By id, this is harmless to repeat.
    """
    with writing() as tx:
        return commands.cancel(tx, actor(), ref)
