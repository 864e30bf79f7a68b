"""Strays, and taking them over."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import Conflict, Unconfirmed, validated
from orchestrator.model.resource import last_part
from orchestrator.strays import adoption, inventory, sweep
from tpuyard.models.cleanup import Adoption, Adoptions, StrayName, StrayQuery
from tpuyard.models.people import Role
from tpuyard.models.tpus import State
from tpuyard.text import count_of
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages.forms import Filters
from web.pages.navigation import Question, confirm, do, done, flash_refusals, here

blueprint = Blueprint("strays", __name__, url_prefix="/strays")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        page = inventory.listed(connection, Filters().query(StrayQuery), now())
    return render_template("strays.html", page=page, interval=current_context().settings.sweep_interval)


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
    given, warned = request.args, "warned" in request.args
    asked = {
        "ttl": ("Lifetime", given.get("ttl", "1d")),
        "owner": ("Owner", given.get("owner", actor().name)),
    }

    def work(fields: dict[str, Any]) -> str:
        wish = validated(Adoption, fields | {"name": name, "confirm": warned})
        try:
            tpu = adoption.adopt(current_context(), actor(), wish)
        except Unconfirmed as refusal:
            flash(refusal.warning, "warn")
            abort(redirect(here(warned="yes", ttl=wish.ttl, owner=wish.owner), 303))
        if tpu.state == State.DELETING:
            return f"Deleting {last_part(name)}."
        return f"Adopted {last_part(name)}. It is in the fleet now."

    question = Question("Adopt", last_part(name), consequence, warned, asked)
    return confirm(question, url_for(".index"), work, str)


@blueprint.route("/adopt-many", methods=["GET", "POST"])
@allow(Role.ADMIN)
def adopt_many() -> ResponseReturnValue:
    with reading() as connection:
        page = inventory.listed(connection, Filters().query(StrayQuery), now())
    if not (names := [stray.name for stray in page.items if not stray.dead]):
        raise Conflict("There are no strays to adopt on that page.")
    consequence = (
        f"Each of {', '.join(map(last_part, names))} becomes a TPU like any other, and is deleted when its "
        "lifetime, counted from now, is up. With neither a label nor an owner, they are yours."
    )
    asked = {
        "ttl": ("Lifetime", "1d"),
        "owner_label": ("The label that names each one's owner", ""),
        "owner": ("The owner where no label names one", ""),
    }

    def work(fields: dict[str, Any]) -> str:
        wish = validated(Adoptions, fields | {"names": names})
        adopted = adoption.adopt_many(current_context(), actor(), wish)
        flash_refusals({last_part(name): why for name, why in adopted.refused.items()})
        return f"Adopted {len(adopted.items)} of {count_of(len(names), 'stray')}."

    question = Question("Adopt", count_of(len(names), "stray"), consequence, False, asked, names)
    return confirm(question, url_for(".index"), work, str)


@blueprint.route("/delete", methods=["GET", "POST"])
@allow(Role.ADMIN)
def delete() -> ResponseReturnValue:
    name = _name()
    return confirm(
        Question("Delete", last_part(name), f"{name} is read again, and deleted only if it is still dead."),
        url_for(".index"),
        lambda _: adoption.remove_dead(current_context(), actor(), name),
        f"Deleting {last_part(name)}.",
    )


def _name() -> str:
    return validated(StrayName, {"name": request.args.get("name", "")}).name
