"""Who did what."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from orchestrator.accounts import audit
from tpuyard.models.people import AuditQuery, Role
from web.access import allow
from web.context import reading
from web.pages.forms import Filters

blueprint = Blueprint("audit", __name__)


@blueprint.get("/audit")
@allow(Role.ADMIN)
def index() -> ResponseReturnValue:
    form, page = Filters(), None
    with form.keeping_refusals(), reading() as connection:
        page = audit.page(connection, form.query(AuditQuery))
    return form.render("audit.html", page=page)
