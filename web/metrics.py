"""Where Prometheus reads the metrics."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from orchestrator.ops.metrics import exposition
from tpuyard.models.people import Role
from web.access import allow
from web.context import current_context

blueprint = Blueprint("metrics", __name__)


@blueprint.get("/metrics")
@allow(Role.VIEWER)
def metrics() -> Response:
    return Response(exposition(current_context()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
