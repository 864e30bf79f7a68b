"""A member's own secrets; for an admin, anybody's."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import validated
from orchestrator.runs import secrets
from tpuyard.models.people import Role
from tpuyard.models.secrets import SecretListQuery, SecretValue
from web.access import allow
from web.context import actor, reading
from web.pages.forms import Form
from web.pages.navigation import Question, confirm, do, done

blueprint = Blueprint("secrets", __name__, url_prefix="/secrets")


@blueprint.get("")
@allow(Role.MEMBER)
def index() -> str:
    everything = validated(SecretListQuery, {"user": _user(), "limit": secrets.MOST_SECRETS})
    with reading() as connection:
        return render_template(
            "secrets.html", secrets=secrets.listed(connection, actor(), everything).items, user=_user()
        )


@blueprint.route("/set", methods=["GET", "POST"])
@allow(Role.MEMBER)
def store() -> ResponseReturnValue:
    form = Form(initial={"name": request.args.get("name"), "user": _user()})
    if form.sent:
        # Not even a refusal shows the value again. Browsers send each line end as CR LF.
        value = form.typed.pop("value", "").replace("\r\n", "\n").strip()
        with form.keeping_refusals():
            stored = do(
                secrets.put, form["name"].strip(), validated(SecretValue, {"value": value}).value, _user()
            )
            return done(f"Stored {stored.name}.", url_for(".index", user=_user()))
    return form.render("secret_form.html", back=url_for(".index", user=_user()))


@blueprint.route("/<name>/remove", methods=["GET", "POST"])
@allow(Role.MEMBER)
def remove(name: str) -> ResponseReturnValue:
    return confirm(
        Question("Remove", name, "A run that names it fails when it next starts its command."),
        url_for(".index", user=_user()),
        lambda _: do(secrets.remove, name, _user()),
        f"Removed {name}.",
    )


def _user() -> str | None:
    return request.values.get("user", "").strip() or None
