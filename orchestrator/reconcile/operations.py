"""Closing the row of each operation that no rule is waiting for, with what Google finally said."""

from functools import partial

import structlog
from sqlalchemy import bindparam, select

from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import operations
from orchestrator.db.tables.records import OperationRecord
from orchestrator.lifecycle.reads import update_operation
from orchestrator.model.clock import backoff
from orchestrator.model.failure import FORGOTTEN, CloudError
from orchestrator.model.resource import OperationStatus
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

_DUE = select(operations).where(operations.c.id.in_(bindparam("ids")), operations.c.due_at.is_not(None))
_LOCKED = _DUE.order_by(operations.c.id).with_for_update()

log = structlog.get_logger()


def close_operations(context: Context, api: str, zone: str, *ids: str) -> None:
    """Reads these operations of one zone in the background. Any that is left unread falls due again."""
    context.background.start(("operations", api, zone), partial(_close, context, api, zone, ids), limit=2)


def zone_of(operation_name: str) -> str:
    return operation_name.partition("/operations/")[0]


def _close(context: Context, api: str, zone: str, ids: tuple[str, ...]) -> None:
    with context.database.read() as connection:
        due = fetch(connection, OperationRecord, _DUE, {"ids": ids})
    statuses: dict[str, OperationStatus] = {}
    try:
        if names := [each.name for each in due if not each.done]:
            for status in context.backends[api].operations(names):
                statuses[status.name] = status
    except CloudError as error:
        log.warning("operations.unreadable", zone=zone, error=str(error))

    failed = {each.tpu_id: None for each in due if statuses.get(each.name, each).failure}
    with unit_of_work(context) as tx:
        tx.lock_all(list(failed))  # a TPU's lock comes before its operations', here as everywhere
        still_due = tx.changes.load(OperationRecord, _LOCKED, {"ids": ids})
        for operation in still_due:
            if operation.failure and operation.tpu_id not in failed:
                continue  # the rules have read it meanwhile, so it stays due until we hold its TPU's lock
            _note(tx, operation, statuses.get(operation.name))
            if operation.failure:
                _tell(tx, operation)
        tx.changes.save(still_due)


def _note(tx: UnitOfWork, operation: OperationRecord, status: OperationStatus | None) -> None:
    if operation.done:
        operation.due_at = None
        return
    timings = tx.settings.timings
    operation.reads += 1
    wait = backoff(operation.reads, timings.first_retry, timings.longest_retry, tx.random)
    operation.due_at = tx.now + wait
    if status:
        update_operation(operation, status)


def _tell(tx: UnitOfWork, operation: OperationRecord) -> None:
    """Has the rules react to a failed operation or, if none follows it, puts it on the timeline."""
    snapshot = tx.lock(operation.tpu_id)
    if snapshot and snapshot.follows(operation):
        tx.enqueue(snapshot)
    elif snapshot and operation.failure and operation.failure != FORGOTTEN:
        message = f"Google's {operation.verb} operation failed: {operation.failure.message}"
        tx.record(snapshot, "call.failed", message)
