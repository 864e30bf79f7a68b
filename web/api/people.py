"""Users, their tokens, and what they did."""

from flask import Blueprint, request

from orchestrator.accounts import audit, notices, ssh_keys, tokens, users
from orchestrator.limits import admission
from orchestrator.model.errors import nothing_given
from tpuyard.models.people import (
    AuditEvent,
    AuditQuery,
    IssuedToken,
    Me,
    NewToken,
    NewUser,
    Role,
    Token,
    TokenChange,
    TokenQuery,
    User,
    UserChange,
)
from tpuyard.models.queries import PageQuery
from tpuyard.models.ssh import MeChange
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("people", __name__, url_prefix=API)


@blueprint.get("/me")
@allow(Role.VIEWER)
@endpoint()
def get_me() -> Me:
    """Read your own role and limits"""
    with reading() as connection:
        return admission.me(connection, actor(), current_context().settings, now())


@blueprint.patch("/me")
@allow(Role.MEMBER)
@endpoint()
def change_me(body: MeChange) -> Me:
    """Change your own ssh keys and notices"""
    if not body.model_fields_set:
        raise nothing_given(MeChange)
    with writing() as tx:
        notices.change(tx, actor(), body, request.url_root)
        if "ssh_keys" in body.model_fields_set:
            ssh_keys.replace(tx, actor(), body.ssh_keys)
        return admission.me(tx.connection, actor(), tx.settings, tx.now)


@blueprint.post("/users")
@allow(Role.ADMIN)
@endpoint(201)
def create_user(body: NewUser) -> User:
    """Add a user"""
    with writing() as tx:
        return users.create(tx, actor(), body)


@blueprint.get("/users")
@allow(Role.ADMIN)
@endpoint()
def list_users(query: PageQuery) -> Page[User]:
    """List users, by name"""
    with reading() as connection:
        return users.page(connection, query)


@blueprint.get("/users/<name>")
@allow(Role.ADMIN)
@endpoint()
def get_user(name: str) -> User:
    """Read a user"""
    with reading() as connection:
        return users.get(connection, name)


@blueprint.patch("/users/<name>")
@allow(Role.ADMIN)
@endpoint()
def change_user(name: str, body: UserChange) -> User:
    """Change a user's role or limits"""
    with writing() as tx:
        return users.change(tx, actor(), name, body)


@blueprint.delete("/users/<name>")
@allow(Role.ADMIN)
@endpoint()
def remove_user(name: str) -> None:
    """Remove a user, with their tokens and sessions

    Their TPUs stay, and still expire.
    """
    with writing() as tx:
        users.remove(tx, actor(), name)


@blueprint.post("/tokens")
@allow(Role.MEMBER)
@endpoint(201)
def issue_token(body: NewToken) -> IssuedToken:
    """Make a token, which is shown this once"""
    with writing() as tx:
        return tokens.issue(tx, actor(), body)


@blueprint.get("/tokens")
@allow(Role.MEMBER)
@endpoint()
def list_tokens(query: TokenQuery) -> Page[Token]:
    """List your tokens, newest first

    An admin sees everybody's.
    """
    with reading() as connection:
        return tokens.page(connection, actor(), query)


@blueprint.get("/tokens/<id>")
@allow(Role.MEMBER)
@endpoint()
def get_token(id: str) -> Token:
    """Read a token's name and expiry"""
    with reading() as connection:
        return tokens.get(connection, actor(), id)


@blueprint.patch("/tokens/<id>")
@allow(Role.MEMBER)
@endpoint()
def rename_token(id: str, body: TokenChange) -> Token:
    """Rename a token"""
    with writing() as tx:
        return tokens.rename(tx, actor(), id, body)


@blueprint.delete("/tokens/<id>")
@allow(Role.MEMBER)
@endpoint()
def revoke_token(id: str) -> None:
    """Revoke a token, and end the sessions that it began"""
    with writing() as tx:
        tokens.revoke(tx, actor(), id)


@blueprint.get("/audit")
@allow(Role.ADMIN)
@endpoint()
def list_audit(query: AuditQuery) -> Page[AuditEvent]:
    """List who did what to TPUs and settings, newest first"""
    with reading() as connection:
        return audit.page(connection, query)
