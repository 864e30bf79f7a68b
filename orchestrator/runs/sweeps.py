"""A sweep's runs ask for their TPUs only as `parallel` makes room, so their `max_wait` starts then."""

from sqlalchemy import func, select

from orchestrator.accounts import users
from orchestrator.context import Context
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.runs import RunRecord, SweepRecord, runs, sweeps
from orchestrator.lifecycle.ending import Reason
from orchestrator.limits.budgets import OverBudget
from orchestrator.model.errors import Forbidden, Refusal
from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.runs import endings, hardware
from orchestrator.runs.rules.scene import end
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.runs import RunState

BATCH = 20


def lock(tx: UnitOfWork, sweep_id: str) -> SweepRecord:
    """Take it after the locks of TPUs."""
    (sweep,) = tx.changes.load(SweepRecord, select(sweeps).filter_by(id=sweep_id).with_for_update())
    return sweep


def unplaced(tx: UnitOfWork, sweep: SweepRecord, most: int) -> list[RunRecord]:
    """The next runs that have no TPU, as far as there is room for them."""
    open_runs = (runs.c.sweep_id == sweep.id) & ~runs.c.closed
    waiting = select(runs).where(open_runs, runs.c.tpu_id.is_(None)).order_by(runs.c.index)
    return tx.changes.load(
        RunRecord, waiting.limit(max(0, min(most, sweep.parallel - _placed(tx, sweep.id))))
    )


def _placed(tx: UnitOfWork, sweep_id: str) -> int:
    placed = select(func.count(runs.c.tpu_id)).where(runs.c.sweep_id == sweep_id, ~runs.c.closed)
    return tx.connection.execute(placed).scalar_one()


def make_due(tx: UnitOfWork, sweep_id: str) -> None:
    tx.connection.execute(
        sweeps.update().filter_by(id=sweep_id), {"due_at": tx.now + tx.settings.timings.poll}
    )
    tx.wake(Wakeup("fill_sweep", Queue.CREATES, (sweep_id,)))


def fill_sweep(context: Context, sweep_id: str) -> None:
    """Harmless at any time, any number of times."""
    with unit_of_work(context) as tx:
        if restored_at(tx.connection):
            return  # it stays due, and goes on after `resume`
        sweep = lock(tx, sweep_id)
        batch = unplaced(tx, sweep, BATCH)
        goes_on = bool(batch) and all(_place(tx, sweep, run) for run in batch)
        sweep.due_at = None
        tx.changes.save([sweep, *batch])
        if goes_on:
            make_due(tx, sweep_id)


def _place(tx: UnitOfWork, sweep: SweepRecord, run: RunRecord) -> bool:
    """False if the run has to wait for one before it to end, which gives back what it has not spent."""
    try:
        if not (owner := users.actor_named(tx.connection, run.owner)):
            raise Forbidden(f"{run.owner} is no longer a user.")
        hardware.ask(tx, owner, run)
    except Refusal as refusal:
        if isinstance(refusal, OverBudget) and _placed(tx, sweep.id):
            run.message = "Waiting for an earlier run to end, since the budget has no room for another."
            return False
        end(run, tx.now, RunState.FAILED, Reason.REJECTED, f"It could not ask for a TPU: {refusal}")
        run.closed = True
        endings.announce(tx, run, None)
    tx.changes.save([run])
    return True
