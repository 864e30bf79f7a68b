"""What members may ask for."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.limits import coverage, offers
from orchestrator.limits.room import Room
from tpuyard.models.people import NewOffer, Offer, Role
from tpuyard.models.queries import PageQuery
from web.access import allow
from web.context import reading
from web.pages.forms import Filters, Form
from web.pages.navigation import Question, confirm, do, done

blueprint = Blueprint("offers", __name__, url_prefix="/offers")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        page = offers.page(connection, Filters().query(PageQuery))
        return render_template("offers.html", page=page, is_open=Room(connection).is_open)


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<offer_id>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(offer_id: str | None = None) -> ResponseReturnValue:
    form = Form(initial=_find(offer_id).model_dump() if offer_id else {})
    if form.sent:
        with form.keeping_refusals():
            fields = form.change(NewOffer)
            offer = do(offers.change, offer_id, fields) if offer_id else do(offers.create, fields)
            return done(f"Saved the offer of {coverage.describe(offer)}.", url_for(".index"))
    return form.render("offer.html", offer_id=offer_id)


@blueprint.route("/<offer_id>/remove", methods=["GET", "POST"])
@allow(Role.ADMIN)
def remove(offer_id: str) -> ResponseReturnValue:
    consequence = (
        f"It covers {coverage.describe(_find(offer_id))}. TPUs that run under it stay. "
        "Once the last offer is gone, members cannot ask for anything until there is a new one."
    )
    return confirm(
        Question("Remove", "this offer", consequence),
        url_for(".index"),
        lambda _: do(offers.remove, offer_id),
        "Removed the offer.",
    )


def _find(offer_id: str) -> Offer:
    with reading() as connection:
        return offers.get(connection, offer_id)
