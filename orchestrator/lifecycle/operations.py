"""Closing the row of each operation that no rule is waiting for, with what Google finally said."""

from contextlib import ExitStack

import structlog
from sqlalchemy import bindparam, select

from orchestrator.clock import backoff
from orchestrator.cloud.errors import CloudError
from orchestrator.cloud.values import Progress
from orchestrator.lifecycle.calls import update_operation
from orchestrator.store.changes import fetch
from orchestrator.store.tables.core import operations
from orchestrator.store.tables.records import OperationRecord
from orchestrator.transaction import transaction
from orchestrator.yard import Yard

_OPEN = select(operations).where(operations.c.id.in_(bindparam("ids")), ~operations.c.done)
_LOCKED = _OPEN.order_by(operations.c.id).with_for_update()
_DONE = select(operations.c.id).where(operations.c.id.in_(bindparam("ids")), operations.c.done)
_REST = operations.update().where(operations.c.id.in_(_DONE.with_for_update(skip_locked=True)))

log = structlog.get_logger()


def close_operations(yard: Yard, *ids: str) -> None:
    """The operations are of one zone. Any that is left unread falls due again."""
    with yard.database.read() as connection:
        waiting = fetch(connection, OperationRecord, _OPEN, {"ids": ids})
    if len(waiting) < len(ids):
        # On PostgreSQL a rule can make one due just as we close it, and the tick would send it for ever.
        with yard.database.write() as connection:
            connection.execute(_REST.values(due_at=None), {"ids": ids})
    answers: dict[str, Progress | None] = {}
    with ExitStack() as slot:
        if not waiting or not yard.slots.take(("operations", zone_of(waiting[0].name)), slot, limit=2):
            return
        for operation in waiting:
            try:
                answers[operation.id] = yard.gateway.operation(operation.name)
            except CloudError as error:
                log.warning("operation.unreadable", tpu_id=operation.tpu_id, error=str(error))
                answers[operation.id] = None
                break

    settings = yard.settings
    with transaction(yard) as tx:
        failed = [op.tpu_id for op in waiting if (answer := answers.get(op.id)) and answer.failure]
        snapshots = {s.tpu.id: s for s in tx.lock_all(failed)}
        # A TPU's lock comes before its operations', here as everywhere.
        read = tx.changes.load(OperationRecord, _LOCKED, {"ids": list(answers)})
        for operation in read:
            operation.reads += 1
            wait = backoff(operation.reads, settings.poll_interval, settings.longest_retry, yard.random)
            operation.due_at = tx.now + wait
            if answer := answers[operation.id]:
                update_operation(operation, answer)
            if operation.failure and (s := snapshots.get(operation.tpu_id)):
                if operation.id in s.followed_operations:
                    s.needs_worker = True
                else:
                    s.record_failure(operation)
        tx.changes.save(read)


def zone_of(operation_name: str) -> str:
    return operation_name.partition("/operations/")[0]
