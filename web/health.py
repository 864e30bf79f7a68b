"""What a load balancer asks."""

from flask import Blueprint

from orchestrator.db.tables.installation import Part
from orchestrator.model.errors import Unavailable
from orchestrator.ops import liveness
from tpuyard.models.fields import Reply
from web.access import public
from web.api.endpoint import endpoint
from web.context import current_context, now, reading

blueprint = Blueprint("health", __name__)


class Health(Reply):
    status: str = "ok"


@blueprint.get("/healthz")
@public
@endpoint()
def healthz() -> Health:
    """Check that this process answers"""
    return Health()


@blueprint.get("/readyz")
@public
@endpoint()
def readyz() -> Health:
    """Check that the database, the broker, a worker and a scheduler all work"""
    with reading() as connection:
        ticked_at = liveness.last_beats(connection).get(Part.TICK)
    if not ticked_at or now() - ticked_at > current_context().settings.timings.downtime:
        since = f"since {ticked_at:%Y-%m-%d %H:%M:%S} UTC" if ticked_at else "yet"
        raise Unavailable(f"No tick has run {since}: the scheduler, the broker or every worker is down.")
    return Health()
