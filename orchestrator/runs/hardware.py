"""A free run's own request for a TPU."""

from sqlalchemy import select

from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.runs import RunRecord
from orchestrator.model.actor import Actor
from orchestrator.runs import logs
from orchestrator.tpus.submit import submit
from orchestrator.tpus.unit_of_work import UnitOfWork


def ask(tx: UnitOfWork, actor: Actor, run: RunRecord) -> None:
    """A refusal has written nothing."""
    for warning in submit(tx, actor, run.fields | {"name": _tpu_name(tx, run)}, run=run).warnings:
        logs.note(tx, run.id, run.tries, warning)


def _tpu_name(tx: UnitOfWork, run: RunRecord) -> str:
    """The run's name, unless an earlier run's TPU has it: reuse and `keep` let a TPU outlive its run."""
    namesake = tx.connection.execute(
        select(tpus.c.owner, tpus.c.request).where(tpus.c.name == run.name, tpus.c.ended_at.is_(None))
    ).first()
    if namesake and (run.sweep_id or (namesake.owner == run.owner and namesake.request.command)):
        return f"{run.name[:33]}-{run.id[-6:]}"
    return run.name
