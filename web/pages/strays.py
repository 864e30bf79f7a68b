"""Strays, and taking them over."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.cleanup import adoption, strays, sweep
from orchestrator.cloud.values import last_part
from orchestrator.refusals import validated
from tpuyard.models.cleanup import Adoption, StrayName, StrayQuery
from tpuyard.models.people import Role
from web.access import allow
from web.context import actor, now, reading, yard
from web.pages.forms import Filters
from web.pages.navigation import Question, confirm, do, done

blueprint = Blueprint("strays", __name__, url_prefix="/strays")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        page = strays.listed(connection, Filters().query(StrayQuery), now())
    return render_template("strays.html", page=page, interval=yard().settings.sweep_interval)


@blueprint.post("/sweep")
@allow(Role.ADMIN)
def sweep_now() -> ResponseReturnValue:
    do(sweep.sweep_now)
    return done("Sweeping every zone now.", url_for(".index"))


@blueprint.route("/adopt", methods=["GET", "POST"])
@allow(Role.ADMIN)
def adopt() -> ResponseReturnValue:
    name = _name()
    consequence = (
        f"{name} becomes a TPU like any other, and is deleted when its lifetime, counted from now, is up."
    )
    asked = {"ttl": ("Lifetime", "1d"), "owner": ("Owner", actor().name)}
    return confirm(
        Question("Adopt", last_part(name), consequence, False, asked),
        url_for(".index"),
        lambda fields: adoption.adopt(yard(), actor(), validated(Adoption, fields | {"name": name})),
        f"Adopted {last_part(name)}. It is in the fleet now.",
    )


@blueprint.route("/delete", methods=["GET", "POST"])
@allow(Role.ADMIN)
def delete() -> ResponseReturnValue:
    name = _name()
    return confirm(
        Question("Delete", last_part(name), f"{name} is read again, and deleted only if it is still dead."),
        url_for(".index"),
        lambda _: adoption.remove_dead(yard(), actor(), name),
        f"Deleting {last_part(name)}.",
    )


def _name() -> str:
    return validated(StrayName, {"name": request.args.get("name", "")}).name
