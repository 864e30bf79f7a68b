"""Estimated spend."""

from flask import Blueprint, Response

from orchestrator.billing import spend
from tpuyard.models.people import Role
from tpuyard.models.spend import Spend, SpendQuery
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, current_context

blueprint = Blueprint("spend", __name__, url_prefix=API)


@blueprint.get("/spend")
@allow(Role.VIEWER)
@endpoint()
def get_spend(query: SpendQuery) -> Spend:
    """Estimate spend by owner, label or day"""
    return spend.spend(current_context(), query)


@blueprint.get("/spend.csv")
@allow(Role.VIEWER)
@endpoint(media_type="text/csv")
def export_spend(query: SpendQuery) -> Response:
    """Export the same estimate as CSV"""
    headers = {"Content-Disposition": f"attachment; filename=estimated-spend-by-{query.by}.csv"}
    return Response(spend.as_csv(current_context(), query), mimetype="text/csv", headers=headers)
