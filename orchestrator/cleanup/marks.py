"""A release leaves a label on the resource's nodes, since a backup from before it knows nothing of it.

The label holds the id of the released attempt. Ids sort by age, so it does not count against an attempt
that adopted the resource later.
"""

from contextlib import ExitStack
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select

from orchestrator.clock import backoff
from orchestrator.cloud.errors import FORGOTTEN, CloudError
from orchestrator.cloud.values import (
    ATTEMPT_LABEL,
    RELEASED_LABEL,
    Condition,
    Edit,
    Kind,
    Resource,
    last_part,
)
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.changes import fetch
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.marks import marks
from orchestrator.store.tables.records import AttemptRecord
from orchestrator.transaction import Transaction, transaction
from orchestrator.wakeups import Lane, Wakeup
from orchestrator.yard import Yard

AT_ONCE = 4  # a zone that hangs must not take all of a worker's threads
MOST_FAILURES = 300  # about a day

_UNMARKED = "A restore of an earlier backup would not know that it was released."


class Next(NamedTuple):
    """When to look again, and what for."""

    wait: timedelta
    operation: str | None = None


def was_released(attempt: AttemptRecord, resource: Resource) -> bool:
    return any(mark >= attempt.id for mark in resource.marks)


def request(tx: Transaction, s: Snapshot) -> None:
    """Stores the wish to mark all of a TPU that is about to be released."""
    for attempt in s.open_attempts:
        if attempt.kind == Kind.V1_NODE:
            s.record("attempt.not_marked", f"Google cannot label {attempt.name}, a v1 TPU Node. {_UNMARKED}")
            continue
        born_at = attempt.seen.created_at if attempt.seen else None
        row = {"id": attempt.id, "due_at": tx.now + tx.settings.rest_interval, "born_at": born_at}
        insert_if_new(tx.connection, marks, row)
        tx.wakeups.append(Wakeup("mark_released", Lane.WATCH, (attempt.id,)))


def mark_released(yard: Yard, attempt_id: str) -> None:
    """Takes one step. Harmless to run at any time, any number of times."""
    with ExitStack() as slot:
        if not (
            yard.slots.take(("mark", attempt_id), slot, limit=1)
            and yard.slots.take("mark", slot, limit=AT_ONCE)
        ):
            return
        with yard.database.read() as connection:
            mark = connection.execute(select(marks).filter_by(id=attempt_id)).first()
            if not mark:
                return
            (attempt,) = fetch(connection, AttemptRecord, select(attempts).filter_by(id=attempt_id))
        try:
            then = _step(yard, mark, attempt)
        except CloudError as error:
            _failed(yard, mark, attempt, str(error))
            return
        with yard.database.write() as connection:
            if then:
                values = {"due_at": yard.clock() + then.wait, "operation": then.operation}
                connection.execute(marks.update().filter_by(id=attempt_id), values)
            else:
                connection.execute(marks.delete().filter_by(id=attempt_id))


def _step(yard: Yard, mark: AnyRow, attempt: AttemptRecord) -> Next | None:
    """None once nothing is left to mark."""
    settings = yard.settings
    if mark.operation:
        progress = yard.gateway.operation(mark.operation)
        if not progress.done:
            return Next(settings.poll_interval, mark.operation)
        if progress.failure and progress.failure != FORGOTTEN:
            raise CloudError(progress.failure)

    resource = yard.gateway.get(attempt.address).resource
    if not resource or not _is_the_same(mark, attempt, resource):
        assert attempt.closed_at
        may_appear = not mark.born_at and yard.clock() < attempt.closed_at + settings.late_landing
        return Next(settings.rest_interval) if may_appear else None
    unmarked = [
        (node, uid)
        for node, uid, label in zip(resource.nodes, resource.node_uids, resource.marks, strict=True)
        if label < attempt.id
    ]
    for node, uid in unmarked:
        if node.state in ("READY", "STOPPED"):  # Google updates no other
            edit = Edit(before={}, after={"labels": {RELEASED_LABEL: attempt.id}})
            progress = yard.gateway.update(attempt.address, last_part(node.name), uid, edit)
            return Next(settings.poll_interval, progress.name)
    all_marked = not unmarked and len(resource.nodes) == len(attempt.node_names)
    if all_marked or resource.condition in (Condition.DEAD, Condition.LEAVING):
        return None
    return Next(settings.report_interval)  # it is queued, or being built or repaired


def _is_the_same(mark: AnyRow, attempt: AttemptRecord, resource: Resource) -> bool:
    if mark.born_at and resource.uid:  # a node may get its id only once it is built
        return resource.uid == attempt.uid or bool(resource.created_at == mark.born_at)
    return resource.labels.get(ATTEMPT_LABEL) == attempt.id


def _failed(yard: Yard, mark: AnyRow, attempt: AttemptRecord, error: str) -> None:
    settings, failures = yard.settings, mark.failures + 1
    with transaction(yard) as tx:
        s = tx.lock(attempt.tpu_id) if attempt.tpu_id else None
        if failures < MOST_FAILURES:
            due_at = tx.now + backoff(failures, settings.poll_interval, settings.longest_retry, yard.random)
            values = {"due_at": due_at, "operation": None, "failures": failures, "error": error}
            tx.connection.execute(marks.update().filter_by(id=mark.id), values)
            news = error != mark.error and f"Could not yet label {attempt.name} as released: {error}"
        else:
            tx.connection.execute(marks.delete().filter_by(id=mark.id))
            news = f"Gave up labelling {attempt.name} as released: {error} {_UNMARKED}"
        if s and news:
            s.record("attempt.not_marked", news)
