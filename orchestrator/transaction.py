"""One database transaction over any number of TPUs. Wake-ups and log lines follow the commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import structlog
from sqlalchemy import Connection, bindparam, select
from sqlmodel import Session, SQLModel

from orchestrator.callbacks import outbox
from orchestrator.cloud.errors import OUTAGES, Cause
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.status import describe
from orchestrator.placement import capacity, lines, pace
from orchestrator.store import pulses
from orchestrator.store.changes import Changes
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.core import attempts, jobs, labels, operations, tpus
from orchestrator.store.tables.records import (
    AttemptRecord,
    EventRecord,
    JobRecord,
    OperationRecord,
    TpuRecord,
)
from orchestrator.store.tables.shared import zones
from orchestrator.wakeups import Wakeup
from orchestrator.yard import Yard
from tpuyard.models.tpus import JobState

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

log = structlog.get_logger()


class Transaction:
    def __init__(self, yard: Yard, connection: Connection) -> None:
        self.yard, self.settings, self.connection = yard, yard.settings, connection
        self.now = yard.clock()
        self.changes = Changes(connection)
        self.wakeups: list[Wakeup] = []
        self.events: list[EventRecord] = []
        self._snapshots: dict[str, Snapshot] = {}
        self._indexed_labels: dict[str, dict[str, str]] = {}

    @cached_property
    def session(self) -> Session:
        """For the tables that are not on the hot path. It commits with the rest."""
        return Session(self.connection, expire_on_commit=False)

    @cached_property
    def uptime(self) -> pulses.Uptime:
        return pulses.uptime(self.connection, self.now, self.settings)

    def lock(self, tpu_id: str) -> Snapshot | None:
        return next(iter(self.lock_all([tpu_id])), None)

    def lock_all(self, tpu_ids: Sequence[str]) -> list[Snapshot]:
        """Those that exist. Nobody else can change them before this transaction ends."""
        if unread := [tpu_id for tpu_id in tpu_ids if tpu_id not in self._snapshots]:
            self._load(unread)
        return [self._snapshots[tpu_id] for tpu_id in dict.fromkeys(tpu_ids) if tpu_id in self._snapshots]

    def snapshot_of(self, tpu: TpuRecord) -> Snapshot:
        yard, now = self.yard, self.now
        return Snapshot(tpu, [], [], {}, now, self.uptime, yard.settings, yard.random, yard.installation.id)

    def include(self, s: Snapshot) -> None:
        """Has a new TPU's snapshot saved with the transaction."""
        self._snapshots[s.tpu.id] = s

    def record(self, type: str, message: str, actor: object = "tpuyard") -> None:
        """An event that is about the installation, not about one TPU."""
        event = EventRecord(tpu_id=None, at=self.now, type=type, actor=str(actor), message=message)
        self.events.append(event)
        self.changes.save([event, *outbox.for_installation(self.yard, event)])

    def ids_of(self, event: EventRecord) -> dict[str, str]:
        """For the log: the event's TPU, and the job that was under way."""
        if not (s := self._snapshots.get(event.tpu_id or "")):
            return {}
        job = next((job for job in s.jobs if job.state != JobState.CANCELLED), None)
        return {"tpu_id": s.tpu.id} | ({"job_id": job.id} if job else {})

    def watch_zone(self, project: str, zone: str) -> None:
        insert_if_new(self.connection, zones, {"project": project, "zone": zone})

    def share_news(self) -> None:
        """Tells the pace and the capacity memory what these TPUs have learned: the latest of each kind."""
        latest = {
            (s.tpu.project, news.status == Cause.RATE_LIMIT, capacity.line_of(s.tpu), news.attempt.zone): news
            for s in self._snapshots.values()
            for news in s.news
        }
        for (project, too_fast, line, _), news in sorted(latest.items()):
            locked = pace.lock(self.connection, project, self.now, self.settings)
            if too_fast:
                pace.slow_down(self.connection, locked, self.now, self.settings)
            elif news.status in OUTAGES:
                lines.pause(self.connection, line, news.attempt.zone, Cause(news.status), self.now)
            else:
                capacity.learn(self.connection, line, news, self.now, self.settings, self.yard.random)
        for s in self._snapshots.values():
            s.news.clear()

    def save(self) -> None:
        """Writes what has changed so far. The end of the transaction does this too."""
        if "session" in vars(self):
            self.session.flush()
        records: list[SQLModel] = []
        for s in self._snapshots.values():
            describe(s)
            self._index_labels(s.tpu)
            if s.needs_worker:
                # The tick repeats the wake-up, should it be lost.
                s.tpu.due_at, s.needs_worker = self.now + self.settings.poll_interval, False
                self.wakeups.append(Wakeup("advance", s.tpu.lane, (s.tpu.id,)))
            events = [record for record in s.added if isinstance(record, EventRecord)]
            records += [s.tpu, *s.attempts, *s.jobs, *s.operations.values(), *s.added]
            records += [callback for event in events for callback in outbox.for_tpu(s, event)]
            self.events += events
            s.added.clear()
        self.changes.save(records)
        self.share_news()

    def _index_labels(self, tpu: TpuRecord) -> None:
        """Keeps the copy of the request's labels that queries search."""
        indexed = self._indexed_labels.get(tpu.id, {})
        if tpu.request.labels == indexed:
            return
        if indexed:
            self.connection.execute(labels.delete().filter_by(tpu_id=tpu.id))
        if rows := [
            {"tpu_id": tpu.id, "key": key, "value": value} for key, value in tpu.request.labels.items()
        ]:
            self.connection.execute(labels.insert(), rows)
        self._indexed_labels[tpu.id] = tpu.request.labels

    def _load(self, tpu_ids: list[str]) -> None:
        load, ids = self.changes.load, {"ids": tpu_ids}
        found = {tpu.id: self.snapshot_of(tpu) for tpu in load(TpuRecord, _TPUS, ids)}
        self._snapshots |= found
        self._indexed_labels |= {id: s.tpu.request.labels for id, s in found.items()}
        for attempt in load(AttemptRecord, _ATTEMPTS, ids):
            found[attempt.tpu_id or ""].attempts.append(attempt)
        for job in load(JobRecord, _JOBS, ids):
            found[job.tpu_id].jobs.append(job)
        followed = [operation_id for s in found.values() for operation_id in s.followed_operations]
        for operation in load(OperationRecord, _OPERATIONS, {"ids": followed}) if followed else ():
            found[operation.tpu_id].operations[operation.id] = operation


@contextmanager
def transaction(yard: Yard) -> Iterator[Transaction]:
    with yard.database.write() as connection:
        tx = Transaction(yard, connection)
        yield tx
        tx.save()
    for event in tx.events:
        log.info(event.type, **tx.ids_of(event), actor=event.actor, message=event.message)
    for wakeup in tx.wakeups:
        yard.wake(wakeup)
