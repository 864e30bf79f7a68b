"""The set-up as one document: defaults, users, offers, hooks and cleanup rules."""

from flask import Blueprint

from orchestrator.setups import commands
from tpuyard.models.people import Role
from tpuyard.models.setups import Applied, ApplyQuery, Export, Setup
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("setup", __name__, url_prefix=API)


@blueprint.get("/export")
@allow(Role.ADMIN)
@endpoint()
def export_setup() -> Export:
    """Read the whole set-up, without secrets"""
    with reading() as connection:
        return commands.export(connection, actor(), now())


@blueprint.post("/apply")
@allow(Role.ADMIN)
@endpoint()
def apply_setup(body: Setup, query: ApplyQuery) -> Applied:
    """Make the set-up match a document

    It removes nothing. With any mistake it changes nothing, and `errors` has the path of the field.
    """
    if query.dry_run:
        return commands.dry_run(current_context(), actor(), body)
    with writing() as tx:
        return commands.apply(tx, actor(), body)
