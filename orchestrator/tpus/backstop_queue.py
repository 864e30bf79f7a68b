"""The backstop's queue as a whole: comparing it with what we have stored, and emptying it."""

from dataclasses import replace
from functools import partial

import structlog
from sqlalchemy import select

from orchestrator.backends.cloud_tasks import CloudTasks
from orchestrator.context import Context
from orchestrator.db.tables.backstops import BackstopRow, CloudTask, backstops
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.model.failure import CloudError
from orchestrator.tpus.backstops import name_suffix
from orchestrator.tpus.unit_of_work import unit_of_work

BATCH = 200

_UNGUARDED = (
    select(attempts.c.tpu_id)
    .join(tpus)
    .where(attempts.c.closed_at.is_(None), attempts.c.backstop_at.is_(None), ~attempts.c.adopted)
    .where(tpus.c.ttl_seconds.is_not(None), ~tpus.c.held)
)

log = structlog.get_logger()


def check(context: Context) -> None:
    """Guards TPUs that are older than the setting, and compares the queue with what we have stored."""
    if not context.settings.backstop_queue:
        return
    with context.database.read() as connection:
        ids = connection.scalars(_UNGUARDED).all()
    for start in range(0, len(ids), BATCH):
        with unit_of_work(context) as tx:
            tx.lock_all(ids[start : start + BATCH])  # the commit stores what is wanted
    context.background.start("backstop queue", partial(_compare, context))


def _compare(context: Context) -> None:
    before = _stored(context)
    try:
        listed = set(_ours_at_google(context))
        # A task is stored before it is made. So these are from before a restore, or have landed late.
        for name in sorted(listed - _stored(context).keys() - before.keys()):
            CloudTasks(context.backends.rest).delete(name)
    except CloudError as error:
        log.warning("backstop.queue_unread", error=str(error))
        return
    for name, (attempt_id, task) in before.items():
        if task.made and not task.outdated and name not in listed and task.at > context.clock():
            with context.transaction() as tx:  # somebody has purged it, or the setting names another queue
                row = tx.session.get(BackstopRow, attempt_id, with_for_update=True)
                if row and task in row.tasks:
                    row.tasks, row.due_at = tuple(replace(each, outdated=True) for each in row.tasks), tx.now


def remove_all(context: Context) -> None:
    """After a restore: deletes this installation's tasks, since the backup knows of no later extension."""
    names = _ours_at_google(context) if context.settings.backstop_queue else []
    for name in sorted({*names, *_stored(context)}):
        CloudTasks(context.backends.rest).delete(name)
    with context.database.write() as connection:
        connection.execute(backstops.delete())
        connection.execute(attempts.update().where(attempts.c.ends_by.is_not(None)).values(ends_by=None))


def _ours_at_google(context: Context) -> list[str]:
    assert context.settings.backstop_queue
    names = CloudTasks(context.backends.rest).names(context.settings.backstop_queue)
    return [name for name in names if name.endswith(name_suffix(context))]


def _stored(context: Context) -> dict[str, tuple[str, CloudTask]]:
    """Each task that may exist, by name, with the id of its attempt."""
    with context.database.read() as connection:
        rows = connection.execute(select(backstops.c.id, backstops.c.tasks))
        return {task.name: (row.id, task) for row in rows for task in row.tasks}
