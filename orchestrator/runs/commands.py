"""Cancelling runs."""

from collections import defaultdict

from sqlalchemy import ColumnElement, select

from orchestrator.db.tables.runs import RunKind, RunRecord, runs, sweeps
from orchestrator.lifecycle.ending import Reason
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden, NotFound
from orchestrator.runs import queries
from orchestrator.runs.advance import LockedTpu
from orchestrator.runs.rules.scene import end
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.runs import Runs, RunState


def cancel(tx: UnitOfWork, actor: Actor, ref: str) -> Runs:
    """Ends a run, or all of the sweep of that name, at once. Its hosts are then told to stop."""
    first, whole_sweep = _find(tx, ref)
    if not actor.may_change(first.owner):
        raise Forbidden(f"{first.name} belongs to {first.owner}. Only its owner or an admin may cancel it.")
    chosen = ((runs.c.sweep_id if whole_sweep else runs.c.id) == first.id) & runs.c.ended_at.is_(None)
    by_tpu, message = _lock(tx, chosen, first.sweep_id), f"Cancelled by {actor}."

    # Those without a TPU go first, or they would take over the TPUs that the others set free.
    outcome = {"state": RunState.CANCELLED, "reason": Reason.REQUESTED, "message": message}
    unplaced = runs.update().where(chosen, runs.c.tpu_id.is_(None))
    tx.connection.execute(unplaced, outcome | {"ended_at": tx.now, "closed": True})
    changed = []
    for snapshot in tx.lock_all(list(by_tpu)):
        locked = LockedTpu(tx, snapshot)
        for run in map(locked.run, by_tpu[snapshot.tpu.id]):
            end(run, tx.now, RunState.CANCELLED, Reason.REQUESTED, message)
            run.closed = run.kind == RunKind.GUEST and snapshot.tpu.run_id != run.id
            tx.record(snapshot, "run.cancelled", f"Cancelled the run {run.name}.", actor)
            tx.changes.save([run])
            if run.kind != RunKind.GUEST:
                snapshot.tpu.held = False  # as with a delete, a restore holds nothing that is asked for
        changed.append(locked)
    for locked in changed:
        locked.advance()
    if whole_sweep:
        return Runs(items=queries.together(tx.connection, actor, first.id))
    return Runs(items=[queries.run(tx.connection, actor, first.id)])


def _find(tx: UnitOfWork, ref: str) -> tuple[RunRecord, bool]:
    """The run, or the first of the sweep. Of a run and a sweep with one name, the newer counts."""
    sweep_id = queries.newest_sweep(tx.connection, ref.strip().lower())
    try:
        run = queries.record(tx.connection, ref)
    except NotFound:
        if not sweep_id:
            raise
    else:
        if not sweep_id or run.id > sweep_id:
            return run, False
    return queries.record(tx.connection, sweep_id), True


def _lock(tx: UnitOfWork, chosen: ColumnElement[bool], sweep_id: str | None) -> dict[str, list[str]]:
    """Locks the chosen runs' TPUs and sweep, and returns the runs' ids by TPU."""
    placed = select(runs.c.id, runs.c.tpu_id).where(chosen, runs.c.tpu_id.is_not(None))
    locked: set[str] | None = None
    while True:  # until its TPU is locked, a run can move to another
        by_tpu = defaultdict(list)
        for run_id, tpu_id in tx.connection.execute(placed):
            by_tpu[tpu_id].append(run_id)
        if locked is not None and locked >= set(by_tpu):
            return by_tpu
        locked = (locked or set()) | set(by_tpu)
        tx.lock_all(list(by_tpu))
        tx.connection.execute(select(sweeps.c.id).where(sweeps.c.id == sweep_id).with_for_update())
