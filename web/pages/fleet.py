"""The list of TPUs."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from orchestrator.limits import budgets
from orchestrator.limits.room import Room
from orchestrator.ops import alarms
from orchestrator.strays import inventory
from orchestrator.tpus import ordering, queries, totals
from tpuyard.models.people import Role
from tpuyard.models.queries import TpuQuery
from tpuyard.models.tpus import Page, State, Tpu
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages import ask, tpu
from web.pages.forms import Filters
from web.pages.shapes import WORDS

STATES = {"": "Not ended", "all": "All"} | {state.value: state.capitalize() for state in State}
ORDERS = {
    "": "Newest first",
    "oldest": "Oldest first",
    "name": "Name",
    "owner": "Owner",
    "expiry": "Time left",
}

blueprint = Blueprint("fleet", __name__)
blueprint.register_blueprint(ask.blueprint)
blueprint.register_blueprint(tpu.blueprint)


@blueprint.get("/")
@allow(Role.VIEWER)
def index() -> ResponseReturnValue:
    form, page, count = Filters({"label": WORDS}), Page[Tpu](items=[]), 0
    with reading() as connection:
        with form.keeping_refusals():
            everything = {"state": None, "all": True} if form["state"] == "all" else {}
            wanted = form.query(TpuQuery, **everything)
            if form["sort"]:
                page = ordering.page(connection, actor(), wanted, form["sort"], now())
            else:
                page = queries.tpus(connection, actor(), wanted, now())
            count = ordering.count(connection, wanted)
        most = Room(connection, now()).allowance(actor().name).budget
        return form.render(
            "fleet.html",
            page=page,
            states=STATES,
            orders=ORDERS,
            count=min(count, ordering.MOST_COUNTED),
            is_capped=count > ordering.MOST_COUNTED,
            filtered=any(form[name] for name in TpuQuery.model_fields),
            alarms=alarms.current(connection, now(), current_context().settings),
            strays=inventory.summary(connection),
            budget=budgets.of(connection, actor().name, most, now()),
            totals=totals.of_fleet(connection),
        )
