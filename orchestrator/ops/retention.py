"""Forgetting what is older than the retention. Attempts, keys and the sums of spend stay for good."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import ColumnElement, Table, exists, select

from orchestrator.context import Context
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.core import attempts, callbacks, events, tpus
from orchestrator.db.tables.hooks import deliveries
from orchestrator.db.tables.people import usage
from orchestrator.db.tables.posts import posts
from orchestrator.db.tables.runs import runs, sweeps
from orchestrator.db.tables.spend import spend_rates
from orchestrator.model.ids import id_floor
from orchestrator.runs import retention as run_files

BATCH = 200

_STILL_OPEN = exists().where(attempts.c.tpu_id == tpus.c.id, attempts.c.closed_at.is_(None))
_TPU_REMAINS = exists().where(tpus.c.id == runs.c.tpu_id)
_UNDELIVERED = exists().where(callbacks.c.tpu_id == tpus.c.id, callbacks.c.due_at.is_not(None))
_DROP_UNUSED = usage.delete().filter_by(reserved=0, held=0, spare=0)
_DROP_STOPPED = spend_rates.delete().filter_by(daily_chip_ms=0, daily_microdollars=0)

# What is old in each table. A TPU takes its jobs, operations, labels, events and callbacks with it.
OLD: dict[Table, Callable[[datetime], ColumnElement[bool]]] = {
    tpus: lambda cutoff: (tpus.c.ended_at < cutoff) & ~_STILL_OPEN & ~_UNDELIVERED & tpus.c.run_id.is_(None),
    runs: lambda cutoff: (runs.c.ended_at < cutoff) & runs.c.closed & ~_TPU_REMAINS,
    sweeps: lambda _: ~exists().where(runs.c.sweep_id == sweeps.c.id),
    events: lambda cutoff: events.c.tpu_id.is_(None) & (events.c.at < cutoff),
    deliveries: lambda cutoff: deliveries.c.id < id_floor("dlv", cutoff),
    posts: lambda cutoff: posts.c.at < cutoff,
}


def prune(context: Context) -> None:
    cutoff = context.clock() - context.settings.retention
    for table, is_old in OLD.items():
        while _prune_batch(context, table, is_old(cutoff)):
            pass
    run_files.prune(context)
    with context.database.write() as connection:
        if not restored_at(connection):
            connection.execute(_DROP_UNUSED)
            connection.execute(_DROP_STOPPED)


def _prune_batch(context: Context, table: Table, old: ColumnElement[bool]) -> bool:
    """Whether there may be more."""
    with context.database.read() as connection:
        ids = connection.scalars(select(table.c.id).where(old).limit(BATCH)).all()
    if not ids:
        return False
    with context.database.write() as connection:
        if restored_at(connection):
            return False
        # Judged again under their locks: the sweep may just have reopened an attempt.
        locked = connection.scalars(
            select(table.c.id).where(table.c.id.in_(ids)).with_for_update(skip_locked=True)
        )
        return connection.execute(table.delete().where(table.c.id.in_(locked.all()), old)).rowcount == BATCH
