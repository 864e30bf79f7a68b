"""Estimated spend, as a chart and as CSV."""

from math import ceil, floor, log10
from typing import NamedTuple

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from orchestrator.billing import spend
from orchestrator.limits import budgets
from tpuyard.models.people import Role
from tpuyard.models.spend import DIMENSIONS, Spend, SpendQuery, SpendRow
from web.access import allow
from web.api.spend import csv_download
from web.context import actor, current_context, now, reading
from web.pages.forms import Filters

blueprint = Blueprint("spend", __name__)


class Column(NamedTuple):
    """`left` and `width` are percent of the chart's width, and `share` is a part of its height."""

    left: float
    width: float
    share: float
    row: SpendRow


class Chart(NamedTuple):
    top: float
    columns: list[Column]


@blueprint.get("/spend")
@allow(Role.VIEWER)
def index() -> ResponseReturnValue:
    form = Filters()
    form.typed["by"] = form["by"] or ("label" if form["label"].strip() else "owner")
    with reading() as connection:
        shown = {"budgets": budgets.visible_to(connection, actor(), now()), "dimensions": DIMENSIONS}
    with form.keeping_refusals():
        report = spend.spend(current_context(), _query(form))
        by_day = form.query(SpendQuery, by="day", label=None, since=report.since)
        days = spend.spend(current_context(), by_day)
        return form.render("spend.html", report=report, days=days, chart=_chart(days), **shown)
    return form.render("spend.html", **shown)


@blueprint.get("/spend.csv")
@allow(Role.VIEWER)
def export() -> Response:
    return csv_download(_query(Filters()))


def _query(form: Filters) -> SpendQuery:
    """A label that is typed in splits the rows, with no need to choose that too."""
    by = [*form["by"].split(","), form["then"], "label" if form["label"].strip() else ""]
    return form.query(SpendQuery, by=",".join(dict.fromkeys(filter(None, by))) or "owner")


def _chart(days: Spend) -> Chart:
    most = max(1.0, *(row.known_cost for row in days.items))
    step = 10 ** floor(log10(most)) / 5
    top, slot = ceil(most / step) * step, 100 / len(days.items)
    columns = [
        Column(round(slot * (index + 0.15), 3), round(slot * 0.7, 3), round(row.known_cost / top, 3), row)
        for index, row in enumerate(days.items)
        if row.known_cost
    ]
    return Chart(top, columns)
