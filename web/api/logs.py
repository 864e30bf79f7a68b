"""The logs of runs."""

from flask import Blueprint

from orchestrator.runs import log_queries
from tpuyard.models.logs import LogQuery, RunLog
from tpuyard.models.people import Role
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, current_context
from web.holding import hold

blueprint = Blueprint("logs", __name__, url_prefix=API)


@blueprint.get("/runs/<ref>/log")
@allow(Role.VIEWER)
@endpoint()
def read_log(ref: str, query: LogQuery) -> RunLog:
    """Read or follow a run's log

    Only its owner and admins may. To follow it, ask again with each answer's `cursor` and a `wait`, until
    the run has ended and there is no `more`. The same cursor can be asked for again, so nothing gets lost.
    """
    log = log_queries.after(current_context(), actor(), ref, query)
    if query.wait and not (log.items or log.more or log.run.ended_at):
        hold(log_queries.progress, log.run.id, (log.cursor, log.run.state), query.wait)
    return log
