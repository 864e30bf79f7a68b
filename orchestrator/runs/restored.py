"""Runs that a backup shows as unfinished, and that may have run since it was made.

A host remembers its tries and starts none twice, so a run whose hardware is still there can safely go on: its
hosts say what became of it. Of any other run nothing is known.
"""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from orchestrator.db.changes import fetch
from orchestrator.db.tables.records import Phase
from orchestrator.db.tables.runs import Progress, RunRecord, hosts, runs
from orchestrator.lifecycle import ending
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.resource import Condition
from orchestrator.runs import endings
from orchestrator.runs.rules.scene import end
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.runs import RunState

RESTORED = "restored"
MAY_HAVE_RUN = "tpuyard was restored from a backup, and it may have run since. Ask again if it has not."


def forget_reports(connection: Connection) -> None:
    """Has each host report afresh before it gets an order, and answer again for the try that it was given."""
    connection.execute(hosts.update().values(set_up=False))
    under_way = hosts.c.step.is_not(None) & (hosts.c.progress == Progress.RUNNING)
    connection.execute(hosts.update().where(under_way).values(try_id=None, progress=None))


def in_doubt(connection: Connection, held: Sequence[Snapshot], restored_at: datetime) -> list[RunRecord]:
    """The runs for which no host can answer. The held TPUs must be up to date with Google."""
    without_hardware = {snapshot.tpu.id for snapshot in held if _lacks_hardware(snapshot)}
    unended = select(runs).where(runs.c.ended_at.is_(None), runs.c.created_at <= restored_at)
    found = fetch(connection, RunRecord, unended.order_by(runs.c.id))
    return [run for run in found if not run.tpu_id or run.tpu_id in without_hardware]


def end_bare_tpus(tx: UnitOfWork, held: Sequence[Snapshot]) -> None:
    """Those that were asked for with a command, which new hardware would run again."""
    for snapshot in held:
        if snapshot.tpu.request.command and _lacks_hardware(snapshot):
            message = "Its run may have ended after the backup, so it gets no new hardware."
            tx.apply(snapshot, ending.end(snapshot, ending.Reason.REQUESTED, message))


def end_runs(tx: UnitOfWork, doubtful: Sequence[RunRecord]) -> None:
    tx.changes.remember(doubtful)
    for run in doubtful:
        end(run, tx.now, RunState.FAILED, RESTORED, MAY_HAVE_RUN)
        run.closed = not run.tpu_id  # its TPU's next step closes any other
        endings.announce(tx, run, tx.lock(run.tpu_id) if run.tpu_id else None)
    tx.changes.save(doubtful)


def _lacks_hardware(snapshot: Snapshot) -> bool:
    """Whether Google has nothing for a TPU that is still wanted."""
    resources = [attempt.resource for attempt in snapshot.in_phase(Phase.WANTED, Phase.LIVE)]
    return not snapshot.tpu.ending and not any(
        each and each.condition != Condition.LEAVING for each in resources
    )
