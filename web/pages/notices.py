"""Where the signed-in user's own notices go."""

from flask import Blueprint, url_for
from flask.typing import ResponseReturnValue

from orchestrator.accounts import notices
from orchestrator.model.errors import validated
from tpuyard.models.notices import NOTICES, NoticeChange
from tpuyard.models.people import Role
from web.access import allow
from web.context import actor, reading
from web.pages.forms import Form
from web.pages.navigation import do, done, public_address

blueprint = Blueprint("notices", __name__, url_prefix="/notices")


@blueprint.route("", methods=["GET", "POST"])
@allow(Role.MEMBER)
def index() -> ResponseReturnValue:
    with reading() as connection:
        current = notices.of(connection, actor().name)
    ticked = NOTICES if current.notify_events is None else current.notify_events
    form = Form(initial={"notify_url": current.notify_url} | dict.fromkeys(ticked, True))
    if form.sent:
        with form.keeping_refusals():
            chosen = [type for type in NOTICES if form[type] == "true"]
            fields = {
                "notify_url": form["notify_url"].strip() or None,
                "notify_events": None if len(chosen) == len(NOTICES) else chosen,
            }
            do(notices.change, validated(NoticeChange, fields), public_address())
            return done("Saved your notices.", url_for(".index"))
    return form.render("notices.html", types=NOTICES, back=url_for("pages.fleet.index"))
