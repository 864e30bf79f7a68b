"""Stores, in the same commit as a change to a TPU, when its backstop should now run."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.backstops import backstops
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.backstop import wanted_time
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.errors import Unavailable


class TasksInTheWay(Unavailable):
    """These attempts' tasks must go before a command is done. `commit_removing_tasks` sees to that."""

    def __init__(self, attempt_ids: list[str]) -> None:
        super().__init__("Its backstop is about to delete it.")
        self.attempt_ids = attempt_ids


def derive(tx: Transaction, snapshots: Iterable[Snapshot]) -> list[AttemptRecord]:
    """Brings each attempt's `backstop_at` up to date, and returns those for which it has changed."""
    settings, changed = tx.settings, []
    for snapshot in snapshots:
        for attempt in snapshot.attempts:
            at = wanted_time(snapshot, attempt, settings.backstop_grace) if settings.backstop_queue else None
            if at != attempt.backstop_at:
                attempt.backstop_at = at
                attempt.backstop_from = min(filter(None, [attempt.backstop_from, at]), default=None)
                changed.append(attempt)
    return changed


def save(tx: Transaction, changed: list[AttemptRecord]) -> None:
    for attempt in changed:
        values = {"wanted_at": attempt.backstop_at, "due_at": tx.now}
        if not tx.connection.execute(backstops.update().filter_by(id=attempt.id), values).rowcount:
            insert_if_new(tx.connection, backstops, values | {"id": attempt.id, "tasks": (), "failures": 0})


def require_none(tx: Transaction, snapshot: Snapshot, before: datetime | None = None) -> None:
    """Raises if the TPU may have a task at all, or one that runs before that time."""
    rows = tx.connection.execute(
        select(backstops.c.id, backstops.c.tasks)
        .join(attempts)
        .where(attempts.c.tpu_id == snapshot.tpu.id, attempts.c.closed_at.is_(None))
        .order_by(backstops.c.id)
        .with_for_update(of=backstops)
    )
    if ids := [row.id for row in rows if any(not before or task.at < before for task in row.tasks)]:
        raise TasksInTheWay(ids)
