"""Who may read a run's log, and what they get."""

from sqlalchemy import Connection, select

from orchestrator.context import Context
from orchestrator.db.tables.logs import logs as log_rows
from orchestrator.db.tables.runs import runs
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from orchestrator.runs import logs, queries
from orchestrator.runs.retention import log_retention
from tpuyard.models.fields import format_duration
from tpuyard.models.logs import LogChunk, LogQuery, RunLog
from tpuyard.models.runs import Run, RunState


def after(context: Context, actor: Actor, ref: str, wanted: LogQuery) -> RunLog:
    """The log from the cursor on."""
    with context.database.read() as connection:
        # The run comes first: if it has ended by now, the log that is read next is complete.
        run = _readable(connection, actor, ref)
        if note := _expired(context, run):
            return RunLog(items=[note], cursor=wanted.cursor, more=False, run=run)
        page = logs.read(connection, run.id, wanted)
    return RunLog(items=page.items, cursor=page.cursor, more=page.more, run=run)


def before(context: Context, actor: Actor, ref: str, wanted: LogQuery) -> tuple[dict[int, LogChunk], bool]:
    """The chunks before the cursor, or the last ones, by their numbers, and whether any come before."""
    with context.database.read() as connection:
        run = _readable(connection, actor, ref)
        if note := _expired(context, run):
            return {0: note}, False
        return logs.read_back(connection, run.id, wanted)


def progress(context: Context, run_ids: list[str]) -> dict[str, tuple[int, RunState]]:
    """Each run's latest chunk and its state. A follower is answered when either changes."""
    query = select(runs.c.id, runs.c.state, log_rows.c.chunks).outerjoin(log_rows, log_rows.c.id == runs.c.id)
    with context.database.read() as connection:
        rows = connection.execute(query.where(runs.c.id.in_(run_ids)))
        return {row.id: (row.chunks or 0, row.state) for row in rows}


def _readable(connection: Connection, actor: Actor, ref: str) -> Run:
    run = queries.run(connection, actor, ref)
    if not actor.may_see_secrets(run.owner):
        raise Forbidden(f"The log of {run.name} is shown only to its owner, {run.owner}, and to admins.")
    return run


def _expired(context: Context, run: Run) -> LogChunk | None:
    kept = log_retention(context.settings)
    if not run.ended_at or run.ended_at >= context.clock() - kept:
        return None
    text = f"The log is gone: it was kept for {format_duration(kept)} after the run's end."
    return LogChunk(try_number=run.tries, worker=None, text=text, note=True)
