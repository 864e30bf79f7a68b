"""A transaction that locks TPUs, and saves what has happened to them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from orchestrator.context import Context
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.columns import Record
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.records import ChargeRecord, EventRecord, TpuRecord
from orchestrator.db.transaction import Transaction, committing
from orchestrator.lifecycle import derived, status
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Wants
from orchestrator.model.runs import Contact
from orchestrator.model.wakeups import ENGINE_TASKS, Queue, Wakeup
from orchestrator.tpus import backstop_intents, outbox, snapshots
from orchestrator.tpus.indexes import Indexes
from tpuyard.models.tpus import JobState

T = TypeVar("T")

log = structlog.get_logger()


class UnitOfWork(Transaction):
    def __init__(self, context: Context, connection: Connection) -> None:
        super().__init__(connection, context.clock(), context.settings, context.random)
        self.context = context
        self._snapshots: dict[str, Snapshot] = {}
        self._indexes = Indexes()
        self._unsaved: list[tuple[Snapshot, Event | ChargeRecord]] = []
        self._enqueued: dict[str, TpuRecord] = {}
        self._known_to_runs: dict[str, object] = {}

    def lock(self, tpu_id: str) -> Snapshot | None:
        return next(iter(self.lock_all([tpu_id])), None)

    def lock_all(self, tpu_ids: Sequence[str]) -> list[Snapshot]:
        """Those that exist. Nobody else can change them before this transaction ends."""
        if unread := [tpu_id for tpu_id in tpu_ids if tpu_id not in self._snapshots]:
            found = snapshots.load(self, unread, self.context.installation.id)
            self._snapshots |= found
            self._known_to_runs |= {tpu_id: _seen_by_runs(snapshot) for tpu_id, snapshot in found.items()}
            self._indexes.remember([snapshot.tpu for snapshot in found.values()])
        return [self._snapshots[tpu_id] for tpu_id in dict.fromkeys(tpu_ids) if tpu_id in self._snapshots]

    def add(self, tpu: TpuRecord) -> Snapshot | None:
        """Stores a new TPU. None if one of that name has not ended."""
        snapshot = Snapshot(tpu, self.now, self.settings.timings, self.random, self.context.installation.id)
        tpu.due_at = self.now + self.settings.timings.poll
        _derive_fields(snapshot)
        if not insert_if_new(self.connection, tpus, vars(tpu)):
            return None
        self.changes.remember([tpu])
        self._snapshots[tpu.id], self._known_to_runs[tpu.id] = snapshot, _seen_by_runs(snapshot)
        return snapshot

    def record(self, snapshot: Snapshot, type: str, message: str, actor: object = "tpuyard") -> None:
        """Adds a line to the TPU's timeline."""
        self._unsaved.append((snapshot, Event(type, message, actor)))

    def apply(self, snapshot: Snapshot, wants: Wants) -> None:
        """Keeps the events and charges that a function of `lifecycle` has returned."""
        self._unsaved += [(snapshot, want) for want in wants if isinstance(want, Event | ChargeRecord)]

    def enqueue(self, snapshot: Snapshot) -> None:
        """Has a worker take the TPU's next step after the commit. The tick repeats a lost message."""
        snapshot.tpu.due_at = self.now + self.settings.timings.poll
        self._enqueued[snapshot.tpu.id] = snapshot.tpu

    def runs_are_up_to_date(self, snapshot: Snapshot, until: datetime | None) -> None:
        """Notes that the TPU's runs have taken their step. Any later change to the TPU wakes them again."""
        snapshot.tpu.runs_due_at = until
        self._known_to_runs[snapshot.tpu.id] = _seen_by_runs(snapshot)

    def wake(self, wakeup: Wakeup) -> None:
        self.after_commit.append(partial(self.context.wake, wakeup))

    def flush(self) -> None:
        super().flush()
        records: list[Record] = []
        for snapshot in self._snapshots.values():
            _derive_fields(snapshot)
            if _seen_by_runs(snapshot) != self._known_to_runs[snapshot.tpu.id]:
                self.runs_are_up_to_date(snapshot, self.now + self.settings.timings.poll)
                self.wake(Wakeup("advance_runs", Queue.URGENT, (snapshot.tpu.id,)))
            records += [snapshot.tpu, *snapshot.attempts, *snapshot.jobs, *snapshot.operations.values()]
        for snapshot, unsaved in self._unsaved:
            records += self._rows_of(snapshot, unsaved) if isinstance(unsaved, Event) else [unsaved]
        moved = backstop_intents.derive(self, self._snapshots.values())
        self.changes.save(records)
        if moved:
            backstop_intents.save(self, moved)
            self.wake(Wakeup("sync_backstops", Queue.WATCH, ()))
        charges = [unsaved for _, unsaved in self._unsaved if isinstance(unsaved, ChargeRecord)]
        self._indexes.save(self.connection, [snapshot.tpu for snapshot in self._snapshots.values()], charges)

        ids: dict[Queue, list[str]] = defaultdict(list)
        for tpu in self._enqueued.values():
            ids[tpu.queue].append(tpu.id)
        for queue in ids:
            self.wake(Wakeup(ENGINE_TASKS[queue], queue, tuple(ids[queue])))
        self._unsaved, self._enqueued = [], {}

    def _rows_of(self, snapshot: Snapshot, event: Event) -> list[Record]:
        tpu_id, actor = snapshot.tpu.id, str(event.actor)
        row = EventRecord(tpu_id=tpu_id, at=self.now, type=event.type, actor=actor, message=event.message)
        job = next(({"job_id": job.id} for job in snapshot.jobs if job.state != JobState.CANCELLED), {})
        self.after_commit.append(
            partial(log.info, event.type, tpu_id=tpu_id, **job, actor=actor, message=event.message)
        )
        return [row, *outbox.for_tpu(self, snapshot, row)]


def unit_of_work(context: Context) -> AbstractContextManager[UnitOfWork]:
    return committing(context.database, partial(UnitOfWork, context))


def commit_in_group(context: Context, work: Callable[[UnitOfWork], T]) -> T:
    """A unit of work that may share its commit with other threads', which is cheaper in a burst.

    The work may run on one of those threads, and a second time after a rollback.
    """

    def run(connection: Connection) -> tuple[UnitOfWork, T]:
        tx = UnitOfWork(context, connection)
        result = work(tx)
        tx.flush()
        return tx, result

    tx, result = context.database.write_in_group(run)
    for effect in tx.after_commit:
        effect()
    return result


def _derive_fields(snapshot: Snapshot) -> None:
    derived.update(snapshot)
    status.describe(snapshot)


def _seen_by_runs(snapshot: Snapshot) -> object:
    """All that the rules of runs read of a TPU, or None while they have no interest in it."""
    tpu = snapshot.tpu
    if not (tpu.run_id or tpu.stay or (tpu.ready_at and tpu.contact != Contact.NONE)):
        return None
    attempts = snapshot.open_attempts
    hardware = [
        (each.id, each.phase, each.billed_nodes, each.missing, each.disturbed_at) for each in attempts
    ]
    reads = [tpu.read_from and each.read_at for each in attempts]
    return tpu.message, tpu.ending, tpu.held, tpu.stay, tpu.reports, hardware, reads
