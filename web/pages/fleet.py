"""The list of TPUs."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from orchestrator.ops import alarms
from orchestrator.strays import inventory
from orchestrator.tpus import queries, totals
from tpuyard.models.people import Role
from tpuyard.models.queries import TpuQuery
from tpuyard.models.tpus import Page, State, Tpu
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages import ask, tpu
from web.pages.forms import WORDS, Filters

STATES = {"": "Not ended", "all": "All"} | {state.value: state.capitalize() for state in State}

blueprint = Blueprint("fleet", __name__)
blueprint.register_blueprint(ask.blueprint)
blueprint.register_blueprint(tpu.blueprint)


@blueprint.get("/")
@allow(Role.VIEWER)
def index() -> ResponseReturnValue:
    form, page = Filters({"label": WORDS}), Page[Tpu](items=[])
    with reading() as connection:
        with form.keeping_refusals():
            everything = {"state": None, "all": True} if form["state"] == "all" else {}
            page = queries.tpus(connection, actor(), form.query(TpuQuery, **everything), now())
        return form.render(
            "fleet.html",
            page=page,
            states=STATES,
            filtered=any(form[name] for name in TpuQuery.model_fields),
            alarms=alarms.current(connection, now(), current_context().settings),
            strays=inventory.summary(connection),
            totals=totals.of_fleet(connection),
        )
