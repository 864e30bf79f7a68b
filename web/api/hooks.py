"""Hooks, their deliveries, and the secret of callbacks. Templates can hold secrets, so all are for admins."""

from flask import Blueprint

from orchestrator.callbacks.send import signing_secret
from orchestrator.hooks import deliveries, receive, saved
from tpuyard.models.hooks import (
    CallbackSecret,
    Delivery,
    DeliveryQuery,
    Hook,
    HookAnswer,
    HookChange,
    NewHook,
    Rotation,
    Trial,
)
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading, writing

blueprint = Blueprint("hooks", __name__, url_prefix=API)


@blueprint.post("/hooks")
@allow(Role.ADMIN)
@endpoint(201)
def create_hook(body: NewHook) -> Hook:
    """Make a hook

    The answer shows its secret, once.
    """
    with writing() as tx:
        return saved.create(tx, actor(), body)


@blueprint.get("/hooks")
@allow(Role.ADMIN)
@endpoint()
def list_hooks(query: PageQuery) -> Page[Hook]:
    """List hooks, by name"""
    with reading() as connection:
        return saved.listed(connection, query, now())


@blueprint.get("/hooks/<name>")
@allow(Role.ADMIN)
@endpoint()
def get_hook(name: str) -> Hook:
    """Read a hook"""
    with reading() as connection:
        return saved.one(connection, name, now())


@blueprint.patch("/hooks/<name>")
@allow(Role.ADMIN)
@endpoint()
def change_hook(name: str, body: HookChange) -> Hook:
    """Change a hook"""
    with writing() as tx:
        return saved.change(tx, actor(), name, body)


@blueprint.delete("/hooks/<name>")
@allow(Role.ADMIN)
@endpoint()
def remove_hook(name: str) -> None:
    """Remove a hook

    Its TPUs stay until they expire or somebody deletes them.
    """
    with writing() as tx:
        saved.remove(tx, actor(), name)


@blueprint.post("/hooks/<name>/rotate")
@allow(Role.ADMIN)
@endpoint()
def rotate_hook_secret(name: str, body: Rotation) -> Hook:
    """Give a hook a new secret, and keep the old one for a while"""
    with writing() as tx:
        return saved.rotate(tx, actor(), name, body)


@blueprint.post("/hooks/<name>/try")
@allow(Role.ADMIN)
@endpoint()
def try_hook(name: str, body: Trial) -> HookAnswer:
    """See what a hook would do with a payload, without effect"""
    return receive.try_out(current_context(), name, body)


@blueprint.get("/hooks/<name>/deliveries")
@allow(Role.ADMIN)
@endpoint()
def list_deliveries(name: str, query: DeliveryQuery) -> Page[Delivery]:
    """List a hook's deliveries, newest first"""
    with reading() as connection:
        return deliveries.of_hook(connection, name, query)


@blueprint.get("/callback-secret")
@allow(Role.ADMIN)
@endpoint()
def get_callback_secret() -> CallbackSecret:
    """Read the key that signs callbacks"""
    return CallbackSecret(secret=signing_secret(current_context()))
