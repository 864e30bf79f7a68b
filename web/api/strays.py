"""Strays: what is in our projects that no TPU accounts for."""

from flask import Blueprint

from orchestrator.strays import adoption, inventory, sweep
from tpuyard.models.cleanup import Adopted, Adoption, Adoptions, StrayName, StrayQuery, Strays
from tpuyard.models.people import Role
from tpuyard.models.tpus import Tpu
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("strays", __name__, url_prefix=f"{API}/strays")


@blueprint.get("")
@allow(Role.VIEWER)
@endpoint()
def list_strays(query: StrayQuery) -> Strays:
    """List the strays that the last sweep found, by name"""
    with reading() as connection:
        return inventory.listed(connection, query, now())


@blueprint.post("/adopt")
@allow(Role.ADMIN)
@endpoint(201)
def adopt_stray(body: Adoption) -> Tpu:
    """Make a TPU of a stray

    A queued resource comes with its nodes, and any of its nodes stands for the whole.
    Without `confirm`, the answer is 409 for one that is dead or has another installation's labels.
    """
    return adoption.adopt(current_context(), actor(), body)


@blueprint.post("/adopt-many")
@allow(Role.ADMIN)
@endpoint()
def adopt_strays(body: Adoptions) -> Adopted:
    """Make a TPU of each of several strays

    `refused` has the reason for each that was not adopted, such as a warning that needs `confirm`.
    """
    return adoption.adopt_many(current_context(), actor(), body)


@blueprint.post("/remove-dead")
@allow(Role.ADMIN)
@endpoint(202)
def remove_dead_stray(body: StrayName) -> Tpu:
    """Remove a dead queued resource

    It is read afresh, and the answer is 409 unless it is FAILED or SUSPENDED and has no nodes.
    """
    return adoption.remove_dead(current_context(), actor(), body.name)


@blueprint.post("/sweep")
@allow(Role.ADMIN)
@endpoint()
def sweep_now() -> None:
    """Start a sweep of every zone now"""
    with writing() as tx:
        sweep.sweep_now(tx, actor())
