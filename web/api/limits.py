"""Offers and the installation's defaults."""

from flask import Blueprint

from orchestrator.limits import defaults, offers
from tpuyard.models.people import Defaults, NewOffer, Offer, Role
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, now, reading, writing

blueprint = Blueprint("limits", __name__, url_prefix=API)


@blueprint.post("/offers")
@allow(Role.ADMIN)
@endpoint(201)
def create_offer(body: NewOffer) -> Offer:
    """Add an offer

    From the first one on, members may ask only for what offers cover, even if all are removed.
    """
    with writing() as tx:
        return offers.create(tx, actor(), body)


@blueprint.get("/offers")
@allow(Role.VIEWER)
@endpoint()
def list_offers(query: PageQuery) -> Page[Offer]:
    """List offers, newest first"""
    with reading() as connection:
        return offers.page(connection, query, now())


@blueprint.get("/offers/<id>")
@allow(Role.VIEWER)
@endpoint()
def get_offer(id: str) -> Offer:
    """Read an offer"""
    with reading() as connection:
        return offers.get(connection, id, now())


@blueprint.patch("/offers/<id>")
@allow(Role.ADMIN)
@endpoint()
def change_offer(id: str, body: NewOffer) -> Offer:
    """Change the given fields of an offer"""
    with writing() as tx:
        return offers.change(tx, actor(), id, body)


@blueprint.delete("/offers/<id>")
@allow(Role.ADMIN)
@endpoint()
def remove_offer(id: str) -> None:
    """Remove an offer"""
    with writing() as tx:
        offers.remove(tx, actor(), id)


@blueprint.get("/defaults")
@allow(Role.MEMBER)
@endpoint()
def get_defaults() -> Defaults:
    """Read the installation's defaults"""
    with reading() as connection:
        return defaults.get(connection)


@blueprint.put("/defaults")
@allow(Role.ADMIN)
@endpoint()
def replace_defaults(body: Defaults) -> Defaults:
    """Replace the installation's defaults

    `max_chips`, `max_ttl`, `budget`, `service_account` and `internal_ips` go only when set to null.
    """
    with writing() as tx:
        return defaults.replace(tx, actor(), body)


@blueprint.patch("/defaults")
@allow(Role.ADMIN)
@endpoint()
def change_defaults(body: Defaults) -> Defaults:
    """Change the given defaults

    Null removes one.
    """
    with writing() as tx:
        return defaults.change(tx, actor(), body)
