"""Forgetting logs and uploads, which are too large to keep for as long as the runs themselves."""

from datetime import timedelta

from sqlalchemy import exists, select

from orchestrator.context import Context
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.logs import log_chunks, logs
from orchestrator.db.tables.runs import runs
from orchestrator.db.tables.uploads import uploads
from orchestrator.runs.uploads import unused_since
from orchestrator.settings import Settings

LOG_RETENTION = timedelta(days=30)
UPLOAD_RETENTION = timedelta(days=7)
BATCH = 500


def log_retention(settings: Settings) -> timedelta:
    return min(LOG_RETENTION, settings.retention)


def prune(context: Context) -> None:
    """Removes them in small transactions, so that other writers do not wait."""
    now = context.clock()
    recent = runs.c.ended_at.is_(None) | (runs.c.ended_at >= now - log_retention(context.settings))
    unused = unused_since(now - UPLOAD_RETENTION)
    with context.database.read() as connection:
        if restored_at(connection):
            return
        old_logs = connection.scalars(
            select(logs.c.id).where(~exists().where(runs.c.id == logs.c.id, recent))
        ).all()
        old_uploads = connection.scalars(select(uploads.c.id).where(unused)).all()
    for run_id in old_logs:
        while _prune_log(context, run_id):
            pass
    for upload_id in old_uploads:
        with context.database.write() as connection:
            connection.execute(uploads.delete().where(uploads.c.id == upload_id, unused))


def _prune_log(context: Context, run_id: str) -> bool:
    """Whether more of it is left."""
    some = select(log_chunks.c.number).filter_by(run_id=run_id).limit(BATCH).correlate(None)
    with context.database.write() as connection:
        removal = log_chunks.delete().filter_by(run_id=run_id).where(log_chunks.c.number.in_(some))
        if connection.execute(removal).rowcount == BATCH:
            return True
        connection.execute(logs.delete().filter_by(id=run_id))
        return False
