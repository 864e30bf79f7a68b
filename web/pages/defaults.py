"""The installation's defaults."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from orchestrator.limits import admission, defaults
from tpuyard.models.people import Defaults, Role
from tpuyard.models.request import TpuRequest
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages import doubts
from web.pages.forms import EditForm
from web.pages.navigation import do, saved
from web.pages.request_form import BUILT_IN, SHAPES

blueprint = Blueprint("defaults", __name__)


@blueprint.route("/defaults", methods=["GET", "POST"])
@allow(Role.ADMIN)
def index() -> ResponseReturnValue:
    with reading() as connection:
        current = defaults.get(connection)
        me = admission.me(connection, actor(), current_context().settings, now())
    form = EditForm(SHAPES, BUILT_IN | current.model_dump())
    usual = dict(form.shown(BUILT_IN))
    if form.sent:
        with form.keeping_refusals():
            if changes := form.changes(Defaults, dict.fromkeys(TpuRequest.model_fields)):
                # A field that is set back to what tpuyard does anyway has no default any more.
                removed = {name: None for name in form.edited if form[name] == usual.get(name)}
                current = do(defaults.change, Defaults(**changes.model_dump(exclude_unset=True) | removed))
            return saved(form, "the defaults", url_for(".index"), doubts.of_defaults(current.request))
    return form.render("defaults.html", usual=usual, limits=me)
