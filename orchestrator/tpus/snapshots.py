"""Locking TPUs, and reading what the rules need to know about them."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import attempts, jobs, operations, tpus
from orchestrator.db.tables.installation import LivenessRecord, Part, liveness
from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.uptime import Uptime

_IDS = bindparam("ids", expanding=True)  # type: ignore[var-annotated]
# Locks are taken in the order of their ids, so two batches cannot deadlock.
_TPUS = select(tpus).where(tpus.c.id.in_(_IDS)).order_by(tpus.c.id).with_for_update(key_share=True)
_ATTEMPTS = (
    select(attempts)
    .where(attempts.c.tpu_id.in_(_IDS), attempts.c.closed_at.is_(None))
    .order_by(attempts.c.id)
)
_JOBS = select(jobs).where(jobs.c.tpu_id.in_(_IDS), jobs.c.ended_at.is_(None)).order_by(jobs.c.id)
_OPERATIONS = select(operations).where(operations.c.id.in_(_IDS))
_LIVENESS = select(liveness)


def load(tx: Transaction, tpu_ids: Sequence[str], installation_id: str) -> dict[str, Snapshot]:
    """Locks and reads those that exist, by id. It takes the same five queries for any number."""
    load, ids, uptime = tx.changes.load, {"ids": tpu_ids}, _uptime(tx)
    found = {
        tpu.id: Snapshot(
            tpu, tx.now, tx.settings.timings, tx.random, installation_id, uptime, tx.settings.host_address
        )
        for tpu in load(TpuRecord, _TPUS, ids)
    }
    followed = []
    for attempt in load(AttemptRecord, _ATTEMPTS, ids):
        found[attempt.tpu_id or ""].attempts.append(attempt)
        followed += [attempt.operation_id] if attempt.operation_id else []
    for job in load(JobRecord, _JOBS, ids):
        found[job.tpu_id].jobs.append(job)
        followed += [job.operation_id] if job.operation_id else []
    for operation in load(OperationRecord, _OPERATIONS, {"ids": followed}) if followed else ():
        found[operation.tpu_id].operations[operation.id] = operation
    return found


def _uptime(tx: Transaction) -> Uptime:
    parts = fetch(tx.connection, LivenessRecord, _LIVENESS)
    working = [part.since for part in parts if tx.now - part.at <= tx.settings.timings.downtime]
    return Uptime(
        max(working) if len(working) == len(Part) else None, sum(part.down_seconds for part in parts)
    )
