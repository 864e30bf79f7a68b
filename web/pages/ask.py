"""The form that asks for a TPU."""

import re
import secrets
from typing import Any

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from orchestrator.backends import kinds
from orchestrator.limits import admission, defaults
from orchestrator.model.errors import Invalid, validated
from orchestrator.tpus import queries
from orchestrator.tpus.submit import submit
from tpuyard.models.capacity import CapacityQuery
from tpuyard.models.fields import googles_type, parse_duration
from tpuyard.models.people import Me, Role
from tpuyard.models.request import LIST_FIELDS, MAP_FIELDS, SCRIPT_FIELDS, SECRET_FIELDS, TpuRequest
from tpuyard.models.tpus import Tpu
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages.choices import Choices, suggested
from web.pages.forms import DOCUMENT, LABELS, PAIRS, SCRIPT, WORDS, Form, idempotency_key, new_form_id
from web.pages.navigation import do
from web.pages.quote import quote

USUAL_TTL = "4h"
SHAPES = {
    **dict.fromkeys(LIST_FIELDS, WORDS),
    **dict.fromkeys(MAP_FIELDS, PAIRS),
    **dict.fromkeys(SCRIPT_FIELDS, SCRIPT),
    "labels": LABELS,
    "node": DOCUMENT,
}
BUILT_IN = {name: field.default for name, field in TpuRequest.model_fields.items() if not field.is_required()}

blueprint = Blueprint("ask", __name__)


@blueprint.route("/tpus/new", methods=["GET", "POST"])
@allow(Role.MEMBER)
def new() -> ResponseReturnValue:
    with reading() as connection:
        limits = admission.me(connection, actor(), current_context().settings)
        own_defaults = defaults.get(connection).request
        again = request.args.get("again")
        earlier = queries.tpu(connection, actor(), again, now()) if again else None
    usual = BUILT_IN | own_defaults
    form = Form(SHAPES, _first_values(usual, limits, earlier))
    # A default that was cleared from the form is not wanted.
    cleared = {name: BUILT_IN[name] for name in own_defaults if name in BUILT_IN}
    previewing = any(button in request.form for button in ("preview", "pick", "prefer"))
    if form.sent and not previewing:
        with form.keeping_refusals(unique="name"):
            fields = form.fields(cleared)
            tpu = do(submit, fields, idempotency_key(fields)).tpu
            return redirect(url_for("pages.fleet.tpu.show", ref=tpu.id), 303)

    choices = _choices(form)
    with reading() as connection:
        shown = _zones(form, connection, choices, previewing)
        try:
            whole = validated(TpuRequest, defaults.fill(connection, form.fields(cleared)))
            shown["quote"] = quote(whole, choices.prices(whole.accelerator_type, whole.zones), usual)
        except Invalid as lack:
            shown["lacking"] = lack.errors
    return form.render(
        "ask.html",
        choices=choices,
        limits=limits,
        usual=dict(form.shown(usual)),
        runtime=kinds.runtime_for(googles_type(form["accelerator_type"]), form["api"]),
        withheld=earlier and _withheld(earlier),
        **shown,
    )


def _first_values(usual: dict[str, Any], limits: Me, earlier: Tpu | None) -> dict[str, Any]:
    stem = earlier.name if earlier else re.sub("[^a-z0-9]+", "-", limits.name.partition("@")[0])
    stem = stem[:35].strip("-") if re.match("[a-z]", stem) else "tpu"
    ttl = min(USUAL_TTL, limits.max_ttl or USUAL_TTL, key=parse_duration)
    values = {"ttl": ttl} | usual | {"name": f"{stem}-{secrets.token_hex(2)}", "form_id": new_form_id()}
    if earlier:
        before = earlier.request.model_dump(
            exclude=_withheld(earlier) | (set() if earlier.ended_at else {"name"})
        )
        # These two were filled in for it. Left empty, they follow a change of type.
        if before["runtime_version"] == kinds.default_runtime(earlier.request):
            before["runtime_version"] = None
        if before["project"] == (usual["project"] or limits.project):
            del before["project"]
        values |= before
    return values


def _withheld(earlier: Tpu) -> set[str]:
    if actor().may_see_secrets(earlier.owner):
        return set()
    return {name for name in SECRET_FIELDS if getattr(earlier.request, name)}


def _choices(form: Form) -> Choices:
    try:
        where = validated(
            CapacityQuery, {name: form[name] or None for name in ("project", "provisioning_model")}
        )
    except Invalid:  # half typed
        where = CapacityQuery()
    return Choices(
        where.project or current_context().settings.project, where.provisioning_model or "on_demand"
    )


def _zones(form: Form, connection: Connection, choices: Choices, previewing: bool) -> dict[str, Any]:
    """Brings the form's type and zones up to date with the button that was pressed."""
    if form["pick"] or not (form.sent or form["accelerator_type"]):
        form.typed["accelerator_type"] = form["pick"] or next(iter(choices.common_types), "")
    type = googles_type(form["accelerator_type"])
    zones = choices.zones(connection, type)
    names = [zone.name for zone in zones]
    *ticked, typed = form.typed.getlist("zones") or [""]
    if not form.sent:
        listed = WORDS.read(typed)
        ticked, typed = (listed or suggested(zones), "") if set(listed) <= set(names) else ([], typed)
    elif previewing and form["zones_for"] != type:
        own = ticked != suggested(choices.zones(connection, form["zones_for"]))
        ticked = [zone for zone in ticked if own and zone in names] or ([] if typed else suggested(zones))
    ticked = list(dict.fromkeys(filter(None, [form["prefer"], *ticked])))
    if not set(ticked) <= set(names):  # they have no boxes to stay in
        ticked, typed = [], ", ".join(filter(None, [*ticked, typed]))
    form.typed.setlist("zones", [*ticked, typed])
    # A box stays where it is when it is ticked, so the order on the page is the order of preference.
    places = [form["prefer"], *(form["zone_order"].split() if form["zones_for"] == type else ticked), *names]
    zones.sort(key=lambda zone: places.index(zone.name))
    return {"zones": zones, "ticked": ticked, "other_zones": typed, "zones_for": type}
