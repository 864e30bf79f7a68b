"""Cleanup rules: deleting or stopping TPUs on a schedule."""

from flask import Blueprint

from orchestrator.cleanup_rules import execution, rules
from tpuyard.models.cleanup import CleanupPreview, CleanupRule, CleanupRuleChange, CleanupRun, NewCleanupRule
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("cleanup", __name__, url_prefix=f"{API}/cleanup-rules")


@blueprint.post("")
@allow(Role.ADMIN)
@endpoint(201)
def create_rule(body: NewCleanupRule) -> CleanupRule:
    """Add a cleanup rule"""
    with writing() as tx:
        return rules.create(tx, actor(), body)


@blueprint.get("")
@allow(Role.VIEWER)
@endpoint()
def list_rules(query: PageQuery) -> Page[CleanupRule]:
    """List cleanup rules, by name"""
    with reading() as connection:
        return rules.listed(connection, query)


@blueprint.get("/<name>")
@allow(Role.VIEWER)
@endpoint()
def get_rule(name: str) -> CleanupRule:
    """Read a cleanup rule, with its last run"""
    with reading() as connection:
        return rules.get(connection, name)


@blueprint.patch("/<name>")
@allow(Role.ADMIN)
@endpoint()
def change_rule(name: str, body: CleanupRuleChange) -> CleanupRule:
    """Change a cleanup rule"""
    with writing() as tx:
        return rules.change(tx, actor(), name, body)


@blueprint.delete("/<name>")
@allow(Role.ADMIN)
@endpoint()
def delete_rule(name: str) -> None:
    """Delete a cleanup rule"""
    with writing() as tx:
        rules.delete(tx, actor(), name)


@blueprint.get("/<name>/preview")
@allow(Role.VIEWER)
@endpoint()
def preview_rule(name: str, query: PageQuery) -> CleanupPreview:
    """List the TPUs that a rule would touch now"""
    with reading() as connection:
        return rules.preview(connection, actor(), rules.get(connection, name), query, now())


@blueprint.post("/-/preview")
@allow(Role.ADMIN)
@endpoint()
def preview_unsaved_rule(body: NewCleanupRule, query: PageQuery) -> CleanupPreview:
    """List the TPUs that a rule would touch now, without saving it"""
    with reading() as connection:
        return rules.preview(connection, actor(), body, query, now())


@blueprint.post("/<name>/run")
@allow(Role.ADMIN)
@endpoint()
def run_rule(name: str) -> CleanupRun:
    """Run a rule now"""
    return execution.run_now(current_context(), actor(), name)
