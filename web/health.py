"""What a load balancer asks."""

from flask import Blueprint

from orchestrator.refusals import Unavailable
from orchestrator.store import pulses
from tpuyard.models.fields import Reply
from web.access import public
from web.api.endpoint import endpoint
from web.context import now, reading, yard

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
        ticked_at = pulses.last_beats(connection).get(pulses.Part.TICK)
    if not ticked_at or now() - ticked_at > yard().settings.downtime:
        since = f"since {ticked_at:%Y-%m-%d %H:%M:%S} UTC" if ticked_at else "yet"
        raise Unavailable(f"No tick has run {since}: the scheduler, the broker or every worker is down.")
    return Health()
