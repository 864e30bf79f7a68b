"""Keeps each attempt's Cloud Tasks at the time that is wanted for them.

A task cannot be changed, so to move one we make another and delete the first. This runs beside the engine,
under a lease of its own, so a queue that fails or hangs holds up no create or delete.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import TypeVar

import structlog
from sqlalchemy import bindparam, select

from orchestrator.backends.cloud_tasks import FURTHEST, CloudTasks
from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.tables.backstops import BackstopRow, CloudTask, backstops
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.transaction import Transaction
from orchestrator.model.clock import backoff
from orchestrator.model.errors import Unavailable
from orchestrator.model.failure import CloudError
from orchestrator.tpus.backstop_intents import TasksInTheWay
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

T = TypeVar("T")

MOST_THREADS = 8
BATCH = 200
LEASE_TRIES, LEASE_PAUSE_SECONDS = 40, 0.05  # how long a person's command waits for a worker's calls

_NOW = bindparam("now", type_=backstops.c.due_at.type)
_FREE = backstops.c.lease_until.is_(None) | (backstops.c.lease_until <= _NOW)
NEXT_DUE = (
    select(backstops.c.id)
    .where(backstops.c.due_at <= _NOW, _FREE)
    .order_by(backstops.c.due_at, backstops.c.id)
    .limit(1)
)
_UNGUARDED = (
    select(attempts.c.tpu_id)
    .join(tpus)
    .where(attempts.c.closed_at.is_(None), attempts.c.backstop_at.is_(None), ~attempts.c.adopted)
    .where(tpus.c.ttl_seconds.is_not(None), ~tpus.c.held)
)

log = structlog.get_logger()


@dataclass
class _Turn:
    """One turn at an attempt's tasks: what was stored before the calls, and what they did."""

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
            turn = _begin(context, tx, row, row.wanted_at)
        _call(context, turn)
        with unit_of_work(context) as tx:
            _finish(tx, turn)


def clearing(
    context: Context,
    command: Callable[[UnitOfWork], T],
    begin: Callable[[], AbstractContextManager[UnitOfWork]] | None = None,
) -> T:
    """Commits a command, such as a release, that may first need a TPU's tasks to be gone."""
    turns: list[_Turn] = []
    try:
        for _ in range(3):  # the TPU may get another attempt meanwhile
            try:
                with begin() if begin else unit_of_work(context) as tx:
                    for turn in turns:
                        _finish(tx, turn)
                    result = command(tx)
            except TasksInTheWay as found:
                for attempt_id in found.attempt_ids:
                    turns += _withdraw(context, attempt_id)
                if error := next((turn.error for turn in turns if turn.error), None):
                    raise _still_there(error) from None
            else:
                turns = []
                return result
        raise _still_there("Its tasks keep changing.")
    finally:
        if turns:  # the command was not done, so the worker puts back what we have deleted
            with unit_of_work(context) as tx:
                for turn in turns:
                    _finish(tx, turn)


def _withdraw(context: Context, attempt_id: str) -> list[_Turn]:
    """Deletes the attempt's tasks, and keeps the lease so that no worker makes new ones."""
    for _ in range(LEASE_TRIES):
        with context.transaction() as tx:
            row = tx.session.get(BackstopRow, attempt_id, with_for_update=True)
            if not row:
                return []
            leased = row.lease_until and row.lease_until > tx.now
            turn = None if leased else _begin(context, tx, row, None)
        if turn:
            _call(context, turn)
            return [turn]
        time.sleep(LEASE_PAUSE_SECONDS)
    raise _still_there("A call to Cloud Tasks is under way.")


def _still_there(why: str) -> Unavailable:
    return Unavailable(f"Nothing was changed, since its backstop could still delete it. {why} Try again.")


def _begin(context: Context, tx: Transaction, row: BackstopRow, wanted_at: datetime | None) -> _Turn:
    """Takes the lease, and stores which tasks are to be made and which deleted."""
    (attempt,) = fetch(tx.connection, AttemptRecord, select(attempts).filter_by(id=row.id))
    tasks = [replace(task, outdated=task.outdated or task.at != wanted_at) for task in row.tasks]
    new, queue = [], tx.settings.backstop_queue
    if queue and wanted_at and wanted_at - FURTHEST <= tx.now and all(task.outdated for task in tasks):
        # Google is slow with names that sort in sequence, so the random part comes first.
        new = [
            CloudTask(
                f"{queue}/tasks/{tx.random.getrandbits(64):016x}{_suffix(context)}", wanted_at, url, index > 0
            )
            for index, url in enumerate(context.backends[attempt.api].deleting_urls(attempt.address))
        ]
    row.tasks, row.due_at = (*tasks, *new), tx.now
    row.lease_until = lease_until = tx.now + tx.settings.timings.lease
    return _Turn(attempt, wanted_at, lease_until, row.tasks, {task.name for task in new})


def _call(context: Context, turn: _Turn) -> None:
    cloud, settings = CloudTasks(context.backends.rest), context.settings
    outdated = [task for task in turn.tasks if task.outdated]
    for task in turn.tasks:
        if task.outdated or task.made or not settings.backstop_account:
            continue
        try:
            at = task.at + settings.timings.leftovers if task.for_leftover else task.at
            cloud.create(task.name, at, task.url, settings.backstop_account)
        except CloudError as error:
            if error.failure.unknown_outcome:
                turn.unsent.discard(task.name)
            turn.error = str(error)
            # Until it has a successor, an old task is better than none, unless it would end the TPU early.
            outdated = [old for old in outdated if old.at < task.at - settings.backstop_grace]
            break
        turn.unsent.discard(task.name)
        turn.made.append(replace(task, made=True))
    try:
        for task in outdated:
            cloud.delete(task.name)
            turn.deleted.add(task.name)
    except CloudError as error:
        turn.error = str(error)


def _finish(tx: UnitOfWork, turn: _Turn) -> None:
    """Stores what the calls did, and when more is to be done."""
    snapshot = tx.lock(turn.attempt.tpu_id) if turn.attempt.tpu_id else None
    stored = tx.session.get(BackstopRow, turn.attempt.id, with_for_update=True)
    row = stored or BackstopRow(id=turn.attempt.id)
    still_ours = row.lease_until == turn.lease_until
    gone = turn.deleted | (turn.unsent if still_ours else set())
    tasks = {task.name: task for task in row.tasks if task.name not in gone}
    for task in turn.made:  # one that another worker has dropped meanwhile must be deleted again
        tasks[task.name] = replace(task, outdated=tasks[task.name].outdated if task.name in tasks else True)
    if turn.made and turn.unsent:  # the first of a set was made, so the others are still wanted
        tasks |= {task.name: task for task in turn.tasks if task.name in turn.unsent and still_ours}
    row.tasks = tuple(tasks.values())
    row.lease_until = None if still_ours else row.lease_until

    if snapshot:
        for attempt in (each for each in snapshot.attempts if each.id == row.id):
            attempt.ends_by = min(
                (task.at for task in row.tasks if task.made and not task.for_leftover), default=None
            )
        if turn.error and turn.error != row.error:
            message = f"The backstop of {turn.attempt.name} could not be set or removed: {turn.error}"
            tx.record(snapshot, "backstop.failed", message)
    row.error, row.failures = turn.error, row.failures + 1 if turn.error else 0
    row.failing_since = (row.failing_since or tx.now) if turn.error else None
    row.due_at = _next_time(tx, row, turn)
    if row.wanted_at or row.tasks:
        tx.session.add(row)
    elif stored:
        tx.session.delete(row)
    tx.session.flush()


def _next_time(tx: UnitOfWork, row: BackstopRow, turn: _Turn) -> datetime | None:
    timings = tx.settings.timings
    if row.wanted_at != turn.wanted_at:
        return tx.now
    if turn.error:
        return tx.now + backoff(row.failures, timings.first_retry, timings.longest_retry, tx.random)
    if any(task.outdated for task in row.tasks):
        return tx.now
    if row.wanted_at and not row.tasks and tx.settings.backstop_queue:
        return row.wanted_at - FURTHEST
    return None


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
    return [name for name in names if name.endswith(_suffix(context))]


def _stored(context: Context) -> dict[str, tuple[str, CloudTask]]:
    """Each task that may exist, by name, with the id of its attempt."""
    with context.database.read() as connection:
        rows = connection.execute(select(backstops.c.id, backstops.c.tasks))
        return {task.name: (row.id, task) for row in rows for task in row.tasks}


def _suffix(context: Context) -> str:
    """What tells our tasks from those of another installation that shares the queue."""
    return f"-{context.installation.id}"
