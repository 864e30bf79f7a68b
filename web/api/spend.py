"""Estimated spend, and budgets."""

from flask import Blueprint, Response

from orchestrator.billing import spend
from orchestrator.db import paging
from orchestrator.limits import budgets
from tpuyard.models.people import Budget, Role
from tpuyard.models.queries import PageQuery
from tpuyard.models.spend import Spend, SpendQuery
from tpuyard.models.tpus import Page
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context, now, reading

blueprint = Blueprint("spend", __name__, url_prefix=API)


@blueprint.get("/spend")
@allow(Role.VIEWER)
@endpoint()
def get_spend(query: SpendQuery) -> Spend:
    """Estimate spend by owner, label, offer, type, day or month, or by two of them"""
    return spend.spend(current_context(), query)


@blueprint.get("/spend.csv")
@allow(Role.VIEWER)
@endpoint(media_type="text/csv")
def export_spend(query: SpendQuery) -> Response:
    """Export the same estimate as CSV"""
    return csv_download(query)


def csv_download(query: SpendQuery) -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename=estimated-spend-by-{'-'.join(query.dimensions)}.csv"
    }
    return Response(spend.as_csv(current_context(), query), mimetype="text/csv", headers=headers)


@blueprint.get("/budgets")
@allow(Role.VIEWER)
@endpoint()
def list_budgets(query: PageQuery) -> Page[Budget]:
    """List what each user with a budget has spent, committed and left

    Only an admin sees others' budgets.
    """
    with reading() as connection:
        return paging.of_all(budgets.visible_to(connection, actor(), now()), query, lambda each: each.name)
