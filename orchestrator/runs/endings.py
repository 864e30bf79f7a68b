"""Telling people that a run has ended."""

from orchestrator.db.tables.records import EventRecord
from orchestrator.db.tables.runs import RunRecord
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.runs import queries
from orchestrator.tpus import outbox
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.runs import RunState


def announce(tx: UnitOfWork, run: RunRecord, snapshot: Snapshot | None) -> None:
    """Puts it on the timeline of the run's TPU, if it has one, and stores its callbacks."""
    type = f"run.{run.state}"
    if snapshot:
        if run.reason == Reason.COMMAND_FAILED:
            tx.record(snapshot, "command.failed", run.message)
        tx.record(snapshot, type, f"The run {run.name} has ended. {run.message}")
    if run.state != RunState.CANCELLED:
        event = EventRecord(tpu_id=run.tpu_id, at=tx.now, type=type, actor="tpuyard", message=run.message)
        text = f"{run.owner}'s run {run.name} {run.state}: {run.message}"
        outbox.send(
            tx, run.callback_url, event, text, queries.present(run, viewer=None), run.owner, f"/runs/{run.id}"
        )
