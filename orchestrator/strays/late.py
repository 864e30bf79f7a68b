"""A create can land after we have given up on it. Its attempt is opened again, for the usual teardown."""

from datetime import datetime

from sqlalchemy import select

from orchestrator.db.changes import fetch
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.model.actor import SERVICE
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL, Found
from orchestrator.strays import ownership
from orchestrator.strays.takeover import new_tpu
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import NEVER

_AFRESH = {"digest": None, "missing": False, "read_at": None, "operation_id": None, "unseen_creates": 1}
_NO_FAILURES = {"failures": 0, "last_answer": None, "last_cause": None, "retry_at": None}


def remove(tx: UnitOfWork, found: list[Found], listed_at: datetime) -> list[Found]:
    """Starts to remove those that a closed attempt's unanswered create made. Returns the others."""
    if restored_at(tx.connection):
        return found
    makers = [(each, _maker(tx, each)) for each in found]
    tx.lock_all([attempt.tpu_id for _, attempt in makers if attempt and attempt.tpu_id])
    others = []
    for each, unlocked in makers:
        attempt = unlocked and _maker(tx, each)  # again, under the TPU's lock
        if attempt and (_closed_since(tx, attempt, listed_at) or attempt.uid == (each.resource.uid or "")):
            continue  # we have removed it, and the list is behind
        # Once an attempt has had a resource, anybody may have copied its name and labels.
        if attempt and attempt.unanswered_creates and not attempt.uid:
            _reopen(tx, attempt, each)
        elif attempt or not unlocked:
            others.append(each)
    return others


def _closed_since(tx: UnitOfWork, attempt: AttemptRecord, moment: datetime) -> bool:
    """One that seems to close well in the future closed before the clock stepped back."""
    return bool(attempt.closed_at and moment <= attempt.closed_at <= tx.now + tx.settings.timings.lease)


def _maker(tx: UnitOfWork, found: Found) -> AttemptRecord | None:
    """The closed attempt whose name and labels it has, unless we have given that resource away."""
    address, labels = found.address, found.resource.labels
    if labels.get(INSTALLATION_LABEL) != tx.context.installation.id:
        return None
    query = select(attempts).filter_by(id=labels.get(ATTEMPT_LABEL, ""), phase=Phase.CLOSED, adopted=False)
    for attempt in fetch(tx.connection, AttemptRecord, query):
        same = attempt.address.parent == address.parent and ownership.key(attempt) == ownership.key(address)
        if same and attempt.outcome != Reason.RELEASED:
            return attempt
    return None


def _reopen(tx: UnitOfWork, attempt: AttemptRecord, found: Found) -> None:
    message = f"{attempt.name} turned up in {attempt.zone} after we had given up on it, and is being removed."
    tx.changes.remember([attempt])
    snapshot = tx.lock(attempt.tpu_id) if attempt.tpu_id else None
    if not snapshot:  # its TPU has been pruned
        snapshot = new_tpu(tx, found, {}, SERVICE.name, NEVER)
        tx.apply(snapshot, end(snapshot, Reason.REQUESTED, message))
        attempt.tpu_id, attempt.job_id = snapshot.tpu.id, snapshot.jobs[0].id
    attempt.sqlmodel_update(_AFRESH | _NO_FAILURES)
    attempt.phase, attempt.removing_since, attempt.closed_at = Phase.REMOVING, snapshot.now, None
    snapshot.attempts.append(attempt)
    tx.record(snapshot, "attempt.landed_late", message)
    tx.enqueue(snapshot)
