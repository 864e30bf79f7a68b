"""The form that asks for a TPU."""

import re
import secrets
from datetime import timedelta
from functools import partial
from typing import Any

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.backends import kinds
from orchestrator.limits import admission, defaults
from orchestrator.model.errors import Invalid, Refusal, validated
from orchestrator.tpus import queries
from orchestrator.tpus.plan import plan
from orchestrator.tpus.submit import submit
from tpuyard.models.fields import NEVER, googles_type, parse_duration
from tpuyard.models.people import Me, Role
from tpuyard.models.plan import Plan
from tpuyard.models.request import MAP_FIELDS, SECRET_FIELDS, TpuRequest
from tpuyard.models.tpus import Tpu
from web import surveys
from web.access import allow
from web.context import actor, current_context, now, reading, writing
from web.pages import terminal
from web.pages.choices import Choices, first_usable
from web.pages.navigation import do, done
from web.pages.request_form import BUILT_IN, MOST_ALTERNATIVES, RequestForm

USUAL_TTL = "4h"

blueprint = Blueprint("ask", __name__)


@blueprint.route("/tpus/new", methods=["GET", "POST"])
@allow(Role.MEMBER)
def new() -> ResponseReturnValue:
    with reading() as connection:
        me = admission.me(connection, actor(), current_context().settings, now())
        own_defaults = defaults.get(connection).request
        again = request.args.get("again")
        earlier = queries.tpu(connection, actor(), again, now()) if again else None
    usual = BUILT_IN | own_defaults
    form = RequestForm(_first_values(usual, me, earlier))
    choices = _choose_hardware(form, me)
    type = googles_type(form["accelerator_type"])
    zones = form.settle_zones(choices, type)
    # A default that was cleared from the form is not wanted.
    cleared = {name: BUILT_IN[name] for name in own_defaults if name in BUILT_IN}
    read = partial(form.read, partial(_judged, form, choices), cleared)
    if form.sent:
        with form.keeping_refusals(unique="name"):
            accepted = do(submit, read()[0])
            return done(None, url_for("pages.fleet.tpu.show", ref=accepted.tpu.id), accepted.warnings)

    shown: dict[str, Any] = {}
    try:
        fields, whole = read()
        shown["commands"] = terminal.commands(whole, usual)
        shown["hours"] = 0 if whole.ttl == NEVER else parse_duration(whole.ttl) / timedelta(hours=1)
        shown["plan"] = surveys.without_waiting(partial(_plan, fields))
    except Invalid as lack:
        shown["lacking"] = lack.errors
        form.errors = form.errors | form.unlisted_types(choices)
    except Refusal as refusal:
        shown["obstacle"] = refusal
    return form.render(
        "ask.html",
        choices=choices,
        zone_rows=choices.zones(type),
        zones=zones,
        most_alternatives=MOST_ALTERNATIVES,
        limits=me,
        usual=dict(form.shown(usual)),
        fixed={name: own_defaults.get(name) for name in MAP_FIELDS},
        runtime=kinds.runtime_for(type, form["api"]),
        withheld=earlier and _withheld(earlier),
        **shown,
    )


def _judged(form: RequestForm, choices: Choices, fields: dict[str, Any]) -> tuple[dict[str, Any], TpuRequest]:
    """The fields to send, and the request that the defaults make of them."""
    fields, faults = form.whole(fields), form.unlisted_types(choices)
    try:
        with reading() as connection:
            whole = validated(TpuRequest, defaults.fill(connection, fields))
    except Invalid as invalid:
        raise Invalid(invalid.errors | faults) from None
    if faults:
        raise Invalid(faults)
    return fields, whole


def _plan(fields: dict[str, Any]) -> Plan:
    with writing() as tx:
        return plan(tx, actor(), fields)


def _choose_hardware(form: RequestForm, me: Me) -> Choices:
    """Applies a type's button. A form that opens without a type gets one that the person may have."""
    for type in form.pressed("type"):
        form.typed["accelerator_type"] = type
    if form.is_typed or form["accelerator_type"]:
        return Choices(me, form["project"], form["provisioning_model"])
    choices = first_usable(me, form["project"], form["provisioning_model"])
    form.typed["accelerator_type"] = next(iter(choices.common_types), "")
    form.typed["provisioning_model"] = choices.model
    if choices.project != me.project:
        form.typed["project"] = choices.project
    return choices


def _first_values(usual: dict[str, Any], me: Me, earlier: Tpu | None) -> dict[str, Any]:
    stem = earlier.name if earlier else re.sub("[^a-z0-9]+", "-", me.name.partition("@")[0])
    stem = stem[:35].strip("-") if re.match("[a-z]", stem) else "tpu"
    ttl = min(USUAL_TTL, me.max_ttl or USUAL_TTL, key=parse_duration)
    values: dict[str, Any] = {"ttl": ttl} | usual | {"name": f"{stem}-{secrets.token_hex(2)}"}
    if earlier:
        before = earlier.request.model_dump(
            exclude=_withheld(earlier) | (set() if earlier.ended_at else {"name"})
        )
        # These two were filled in for it. Left empty, they follow a change of type.
        if before["runtime_version"] == kinds.default_runtime(earlier.request):
            before["runtime_version"] = None
        if before["project"] == (usual["project"] or me.project):
            del before["project"]
        values |= before
    for name in MAP_FIELDS:  # the defaults' own keys are added in any case, so they stand beside the field
        values[name] = {key: to for key, to in values[name].items() if usual[name].get(key) != to}
    return values


def _withheld(earlier: Tpu) -> set[str]:
    if actor().may_see_secrets(earlier.owner):
        return set()
    return {name for name in SECRET_FIELDS if getattr(earlier.request, name)}
