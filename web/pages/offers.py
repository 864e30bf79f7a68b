"""What members may ask for."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.limits import coverage, offers
from orchestrator.limits.room import Room
from tpuyard.models.people import NewOffer, Offer, Role
from tpuyard.models.queries import PageQuery
from tpuyard.text import count_of
from web.access import allow
from web.context import now, reading
from web.pages import doubts
from web.pages.forms import EditForm, Filters, Form
from web.pages.navigation import Question, confirm, do, done, saved

blueprint = Blueprint("offers", __name__, url_prefix="/offers")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        page = offers.page(connection, Filters().query(PageQuery), now())
        return render_template("offers.html", page=page, is_open=Room(connection, now()).is_open)


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.ADMIN)
def new() -> ResponseReturnValue:
    form = Form()
    if form.sent:
        with form.keeping_refusals():
            offer = do(offers.create, form.to(NewOffer))
            return done(
                f"Saved the offer of {coverage.describe(offer)}.", url_for(".index"), doubts.of_offer(offer)
            )
    return form.render("offer.html")


@blueprint.route("/<offer_id>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(offer_id: str) -> ResponseReturnValue:
    offer = _find(offer_id)
    form = EditForm(None, offer.model_dump())
    if form.sent:
        with form.keeping_refusals():
            if changes := form.changes(NewOffer):
                offer = do(offers.change, offer_id, changes)
            warnings = list(doubts.of_offer(offer))
            if "price" in form.edited and offer.chips_held:
                warnings.append(
                    f"The new price counts from now on for the {count_of(offer.chips_held, 'chip')} held."
                )
            return saved(form, f"the offer of {coverage.describe(offer)}", url_for(".index"), warnings)
    return form.render("offer.html", offer_id=offer_id)


@blueprint.route("/<offer_id>/remove", methods=["GET", "POST"])
@allow(Role.ADMIN)
def remove(offer_id: str) -> ResponseReturnValue:
    consequence = (
        f"It covers {coverage.describe(_find(offer_id))}. "
        "TPUs that run under it stay, at the price that applies without it. "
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
        return offers.get(connection, offer_id, now())
