"""The installation's defaults."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from orchestrator.limits import defaults
from orchestrator.model.errors import Invalid, validated
from tpuyard.models.people import Defaults, Role
from web.access import allow
from web.context import reading
from web.pages.forms import DOCUMENT, Form
from web.pages.navigation import do, done

blueprint = Blueprint("defaults", __name__)


@blueprint.route("/defaults", methods=["GET", "POST"])
@allow(Role.ADMIN)
def index() -> ResponseReturnValue:
    with reading() as connection:
        saved = defaults.get(connection)
    form = Form(
        {"request": DOCUMENT},
        {"max_chips": saved.max_chips, "max_ttl": saved.max_ttl, "request": saved.request},
    )
    if form.sent:
        with form.keeping_refusals():
            limits = form.fields({"max_chips": None, "max_ttl": None})
            if not isinstance(request := limits.pop("request", {}), dict):
                raise Invalid({"request": "must be a JSON object"})
            do(defaults.replace, validated(Defaults, request | limits))
            return done("Saved the defaults.", url_for(".index"))
        # The request's fields share one box.
        form.errors = {
            name if name in form.typed else f"request.{name}": text for name, text in form.errors.items()
        }
    return form.render("defaults.html")
