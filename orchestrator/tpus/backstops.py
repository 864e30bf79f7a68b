"""Keeps each attempt's Cloud Tasks at the time that is wanted for them.

A task cannot be changed, so to move one we make another and delete the first. This runs beside the engine,
under a lease of its own, so a queue that fails or hangs holds up no create or delete.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from time import sleep
from typing import TypeVar

from sqlalchemy import bindparam, select

from orchestrator.backends.cloud_tasks import FURTHEST, CloudTasks
from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.tables.backstops import BackstopRow, CloudTask, backstops
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.clock import backoff
from orchestrator.model.errors import Unavailable
from orchestrator.model.failure import CloudError
from orchestrator.tpus.backstop_intents import TasksInTheWay
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

T = TypeVar("T")

MOST_THREADS = 8
LEASE_TRIES, LEASE_PAUSE_SECONDS = 40, 0.05  # how long a person's command waits for a worker's calls

_NOW = bindparam("now", type_=backstops.c.due_at.type)
_FREE = backstops.c.lease_until.is_(None) | (backstops.c.lease_until <= _NOW)
NEXT_DUE = (
    select(backstops.c.id)
    .where(backstops.c.due_at <= _NOW, _FREE)
    .order_by(backstops.c.due_at, backstops.c.id)
    .limit(1)
)


@dataclass
class _Sync:
    """One pass over an attempt's tasks: what was stored before the calls, and what they did."""

    attempt: AttemptRecord
    wanted_at: datetime | None
    lease_until: datetime
    tasks: tuple[CloudTask, ...]
    unsent: set[str]
    """New tasks that Google cannot have, since we have not asked or it refused."""
    made: list[CloudTask] = field(default_factory=list)
    deleted: set[str] = field(default_factory=set)
    error: str | None = None


def sync_backstops(context: Context) -> None:
    """Works through all that are due. Harmless to run at any time, any number of times."""
    context.background.start("backstops", partial(_drain, context), limit=MOST_THREADS)


def _drain(context: Context) -> None:
    while True:
        with context.transaction() as tx:
            due = tx.connection.scalar(NEXT_DUE.with_for_update(skip_locked=True), {"now": tx.now})
            if not due:
                return
            row = tx.session.get_one(BackstopRow, due)
            sync = _begin(context, tx, row, row.wanted_at)
        _call(context, sync)
        with unit_of_work(context) as tx:
            _finish(tx, sync)


def commit_removing_tasks(
    context: Context,
    command: Callable[[UnitOfWork], T],
    begin: Callable[[], AbstractContextManager[UnitOfWork]] | None = None,
) -> T:
    """Commits a command, such as a release, that may first need a TPU's tasks to be gone."""
    syncs: list[_Sync] = []
    try:
        for _ in range(3):  # the TPU may get another attempt meanwhile
            try:
                with begin() if begin else unit_of_work(context) as tx:
                    for sync in syncs:
                        _finish(tx, sync)
                    result = command(tx)
            except TasksInTheWay as found:
                for attempt_id in found.attempt_ids:
                    syncs += _withdraw(context, attempt_id)
                if error := next((sync.error for sync in syncs if sync.error), None):
                    raise _still_there(error) from None
            else:
                syncs = []
                return result
        raise _still_there("Its tasks keep changing.")
    finally:
        if syncs:  # the command was not done, so the worker puts back what we have deleted
            with unit_of_work(context) as tx:
                for sync in syncs:
                    _finish(tx, sync)


def _withdraw(context: Context, attempt_id: str) -> list[_Sync]:
    """Deletes the attempt's tasks, and keeps the lease so that no worker makes new ones."""
    for _ in range(LEASE_TRIES):
        with context.transaction() as tx:
            row = tx.session.get(BackstopRow, attempt_id, with_for_update=True)
            if not row:
                return []
            leased = row.lease_until and row.lease_until > tx.now
            sync = None if leased else _begin(context, tx, row, None)
        if sync:
            _call(context, sync)
            return [sync]
        sleep(LEASE_PAUSE_SECONDS)
    raise _still_there("A call to Cloud Tasks is under way.")


def _still_there(why: str) -> Unavailable:
    return Unavailable(f"Nothing was changed, since its backstop could still delete it. {why} Try again.")


def _begin(context: Context, tx: Transaction, row: BackstopRow, wanted_at: datetime | None) -> _Sync:
    """Takes the lease, and stores which tasks are to be made and which deleted."""
    (attempt,) = fetch(tx.connection, AttemptRecord, select(attempts).filter_by(id=row.id))
    tasks = [replace(task, outdated=task.outdated or task.at != wanted_at) for task in row.tasks]
    new, queue = [], tx.settings.backstop_queue
    if queue and wanted_at and wanted_at - FURTHEST <= tx.now and all(task.outdated for task in tasks):
        # Google is slow with names that sort in sequence, so the random part comes first.
        new = [
            CloudTask(
                f"{queue}/tasks/{tx.random.getrandbits(64):016x}{name_suffix(context)}",
                wanted_at,
                url,
                index > 0,
            )
            for index, url in enumerate(context.backends[attempt.api].deleting_urls(attempt.address))
        ]
    row.tasks, row.due_at = (*tasks, *new), tx.now
    row.lease_until = lease_until = tx.now + tx.settings.timings.lease
    return _Sync(attempt, wanted_at, lease_until, row.tasks, {task.name for task in new})


def _call(context: Context, sync: _Sync) -> None:
    cloud, settings = CloudTasks(context.backends.rest), context.settings
    outdated = [task for task in sync.tasks if task.outdated]
    for task in sync.tasks:
        if task.outdated or task.made or not settings.backstop_account:
            continue
        try:
            at = task.at + settings.timings.leftovers if task.for_leftover else task.at
            cloud.create(task.name, at, task.url, settings.backstop_account)
        except CloudError as error:
            if error.failure.unknown_outcome:
                sync.unsent.discard(task.name)
            sync.error = str(error)
            # Until it has a successor, an old task is better than none, unless it would end the TPU early.
            outdated = [old for old in outdated if old.at < task.at - settings.backstop_grace]
            break
        sync.unsent.discard(task.name)
        sync.made.append(replace(task, made=True))
    try:
        for task in outdated:
            cloud.delete(task.name)
            sync.deleted.add(task.name)
    except CloudError as error:
        sync.error = str(error)


def _finish(tx: UnitOfWork, sync: _Sync) -> None:
    """Stores what the calls did, and when more is to be done."""
    snapshot = tx.lock(sync.attempt.tpu_id) if sync.attempt.tpu_id else None
    stored = tx.session.get(BackstopRow, sync.attempt.id, with_for_update=True)
    row = stored or BackstopRow(id=sync.attempt.id)
    still_ours = row.lease_until == sync.lease_until
    gone = sync.deleted | (sync.unsent if still_ours else set())
    tasks = {task.name: task for task in row.tasks if task.name not in gone}
    for task in sync.made:  # one that another worker has dropped meanwhile must be deleted again
        tasks[task.name] = replace(task, outdated=tasks[task.name].outdated if task.name in tasks else True)
    if sync.made and sync.unsent:  # the first of a set was made, so the others are still wanted
        tasks |= {task.name: task for task in sync.tasks if task.name in sync.unsent and still_ours}
    row.tasks = tuple(tasks.values())
    row.lease_until = None if still_ours else row.lease_until

    if snapshot:
        for attempt in (each for each in snapshot.attempts if each.id == row.id):
            _note_times(tx, snapshot, attempt, row, sync)
        if sync.error and sync.error != row.error:
            message = f"The backstop of {sync.attempt.name} could not be set or removed: {sync.error}"
            tx.record(snapshot, "backstop.failed", message)
    row.error, row.failures = sync.error, row.failures + 1 if sync.error else 0
    row.failing_since = (row.failing_since or tx.now) if sync.error else None
    row.due_at = _next_time(tx, row, sync)
    if row.wanted_at or row.tasks:
        tx.session.add(row)
    elif stored:
        tx.session.delete(row)
    tx.session.flush()


def _note_times(
    tx: UnitOfWork, snapshot: Snapshot, attempt: AttemptRecord, row: BackstopRow, sync: _Sync
) -> None:
    """Tells the rules when a task will end the attempt, and whether one may have done so already."""
    tasks = [task for task in row.tasks if not task.for_leftover]
    attempt.ends_by = min((task.at for task in tasks if task.made), default=None)
    earlier = [attempt.backstop_from, *(task.at for task in sync.tasks if task.name not in sync.unsent)]
    if any(at and at <= tx.now for at in earlier):
        attempt.backstop_from = tx.now
        tx.enqueue(snapshot)
    else:
        wanted = [row.wanted_at] if row.wanted_at and sync.wanted_at else []
        attempt.backstop_from = min([*(task.at for task in tasks), *wanted], default=None)


def _next_time(tx: UnitOfWork, row: BackstopRow, sync: _Sync) -> datetime | None:
    timings = tx.settings.timings
    if row.wanted_at != sync.wanted_at:
        return tx.now
    if sync.error:
        return tx.now + backoff(row.failures, timings.first_retry, timings.longest_retry, tx.random)
    if any(task.outdated for task in row.tasks):
        return tx.now
    if row.wanted_at and not row.tasks and tx.settings.backstop_queue:
        return row.wanted_at - FURTHEST
    return None


def name_suffix(context: Context) -> str:
    """What tells our tasks from those of another installation that shares the queue."""
    return f"-{context.installation.id}"
