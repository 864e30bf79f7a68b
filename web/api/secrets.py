"""Secrets for runs. No route gives a value back."""

from flask import Blueprint

from orchestrator.runs import secrets
from tpuyard.models.people import Role
from tpuyard.models.secrets import Secret, SecretListQuery, SecretQuery, SecretValue
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, reading, writing

blueprint = Blueprint("secrets", __name__, url_prefix=API)


@blueprint.put("/secrets/<name>")
@allow(Role.MEMBER)
@endpoint()
def set_secret(name: str, query: SecretQuery, body: SecretValue) -> Secret:
    """Store a secret, or replace it

    A run that names it gets it as an environment variable. It is never shown again.
    """
    with writing() as tx:
        return secrets.put(tx, actor(), name, body.value, query.user)


@blueprint.get("/secrets")
@allow(Role.MEMBER)
@endpoint()
def list_secrets(query: SecretListQuery) -> Page[Secret]:
    """List the names of your secrets"""
    with reading() as connection:
        return secrets.listed(connection, actor(), query)


@blueprint.delete("/secrets/<name>")
@allow(Role.MEMBER)
@endpoint()
def remove_secret(name: str, query: SecretQuery) -> None:
    """Remove a secret"""
    with writing() as tx:
        secrets.remove(tx, actor(), name, query.user)
