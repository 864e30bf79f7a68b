"""Labels the nodes of a released TPU, so that restoring an older backup does not take them back.

The label holds the id of the released attempt. Ids sort by age, so it does not count against an attempt
that adopted the resource later.
"""

from datetime import timedelta
from functools import partial
from typing import NamedTuple

from sqlalchemy import select
from sqlmodel import Session

from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.marks import MarkRow, marks
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.model.clock import backoff
from orchestrator.model.failure import FORGOTTEN, CloudError
from orchestrator.model.resource import ATTEMPT_LABEL, RELEASED_LABEL, Edit, Resource, last_part
from orchestrator.tpus.commands import UNMARKED
from orchestrator.tpus.unit_of_work import unit_of_work

MOST_FAILURES = 300  # about a day


class Next(NamedTuple):
    """When to look again, and what for."""

    wait: timedelta
    operation: str | None = None


def was_released(attempt: AttemptRecord, resource: Resource) -> bool:
    return any(mark >= attempt.id for mark in resource.marks)


def mark_released(context: Context, attempt_id: str) -> None:
    """Takes one step. Harmless to run at any time, any number of times."""
    context.background.start(("mark", attempt_id), partial(_mark, context, attempt_id))


def _mark(context: Context, attempt_id: str) -> None:
    with context.database.read() as connection, Session(connection) as session:
        mark = session.get(MarkRow, attempt_id)
        if not mark:
            return
        (attempt,) = fetch(connection, AttemptRecord, select(attempts).filter_by(id=attempt_id))
    try:
        then = _step(context, mark, attempt)
    except CloudError as error:
        _failed(context, mark, attempt, str(error))
        return
    with context.database.write() as connection:
        if then:
            values = {"due_at": context.clock() + then.wait, "operation": then.operation}
            connection.execute(marks.update().filter_by(id=attempt_id), values)
        else:
            connection.execute(marks.delete().filter_by(id=attempt_id))


def _step(context: Context, mark: MarkRow, attempt: AttemptRecord) -> Next | None:
    """Labels the next node, or follows the update that is under way. None once nothing is left to label."""
    settings = context.settings
    if mark.operation:
        progress = context.backends[attempt.api].operation(mark.operation)
        if not progress.done:
            return Next(settings.poll_interval, mark.operation)
        if progress.failure and progress.failure != FORGOTTEN:
            raise CloudError(progress.failure)

    resource = context.backends[attempt.api].get(attempt.address).resource
    if not resource or not _is_the_same(mark, attempt, resource):
        assert attempt.closed_at
        landed_by = attempt.closed_at + settings.timings.landing_window
        may_appear = not mark.born_at and context.clock() < landed_by
        return Next(settings.timings.rest_poll) if may_appear else None
    unmarked = [
        (node, uid, condition)
        for node, uid, condition, label in zip(
            resource.nodes, resource.node_uids, resource.node_conditions, resource.marks, strict=True
        )
        if label < attempt.id
    ]
    for node, uid, condition in unmarked:
        if condition.is_steady:  # Google updates only a ready or stopped node
            edit = Edit(before={}, after={"labels": {RELEASED_LABEL: attempt.id}})
            progress = context.backends[attempt.api].update(attempt.address, last_part(node.name), uid, edit)
            return Next(settings.poll_interval, progress.name)
    all_marked = not unmarked and len(resource.nodes) == len(attempt.node_names)
    if all_marked or resource.condition.is_lost:
        return None
    return Next(settings.timings.report_poll)  # it is queued, or being built or repaired


def _is_the_same(mark: MarkRow, attempt: AttemptRecord, resource: Resource) -> bool:
    if mark.born_at and resource.uid:  # a node may get its id only once it is built
        return resource.uid == attempt.uid or resource.created_at == mark.born_at
    return resource.labels.get(ATTEMPT_LABEL) == attempt.id


def _failed(context: Context, mark: MarkRow, attempt: AttemptRecord, error: str) -> None:
    settings, failures = context.settings, mark.failures + 1
    with unit_of_work(context) as tx:
        snapshot = tx.lock(attempt.tpu_id) if attempt.tpu_id else None
        if failures < MOST_FAILURES:
            wait = backoff(failures, settings.poll_interval, settings.timings.longest_retry, context.random)
            values = {"due_at": tx.now + wait, "operation": None, "failures": failures, "error": error}
            tx.connection.execute(marks.update().filter_by(id=mark.id), values)
            message = error != mark.error and f"Could not yet label {attempt.name} as released: {error}"
        else:
            tx.connection.execute(marks.delete().filter_by(id=mark.id))
            message = f"Gave up labelling {attempt.name} as released: {error} {UNMARKED}"
        if snapshot and message:
            tx.record(snapshot, "attempt.not_marked", message)
