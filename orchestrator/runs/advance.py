"""One step for the runs of a TPU: lock it, apply the rules, and store what they want.

A worker takes the step when the TPU has changed or its time has come. A host's report takes it at once.
"""

from datetime import datetime

import structlog
from sqlalchemy import bindparam, select

from orchestrator.context import Context
from orchestrator.db.database import DATABASE_DOWN
from orchestrator.db.tables.runs import HostRecord, RunKind, RunRecord, hosts, runs
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain
from orchestrator.model.runs import Contact
from orchestrator.runs import endings, logs, reuse, secrets, sweeps
from orchestrator.runs.rules import afterwards, at_boot, ordered, proof
from orchestrator.runs.rules.scene import Ended, Note, Output, RunWants, Scene
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

_HOSTS = select(hosts).where(hosts.c.tpu_id == bindparam("tpu")).order_by(hosts.c.rank)
_RUN = select(runs).where(runs.c.id == bindparam("id"))
_GUESTS = (
    select(runs)
    .where(runs.c.tpu_id == bindparam("tpu"), runs.c.kind == RunKind.GUEST, ~runs.c.closed)
    .order_by(runs.c.id)
)

log = structlog.get_logger()


def advance_runs(context: Context, *tpu_ids: str) -> None:
    """Harmless at any time, any number of times."""
    for tpu_id in tpu_ids:
        try:
            with unit_of_work(context) as tx:
                if snapshot := tx.lock(tpu_id):
                    LockedTpu(tx, snapshot).advance()
        except DATABASE_DOWN:
            raise
        except Exception:  # it falls due again, and must not hold up the others
            log.exception("run.step_failed", tpu_id=tpu_id)


class LockedTpu:
    """A locked TPU with its hosts and runs. Change those, and then call `advance` once."""

    def __init__(self, tx: UnitOfWork, snapshot: Snapshot) -> None:
        self.tx, self.snapshot, self.tpu = tx, snapshot, snapshot.tpu
        proven = tx.changes.load(HostRecord, _HOSTS, {"tpu": self.tpu.id})
        self.scene = Scene(snapshot, proven, self.tpu.read_from)
        self._runs: dict[str, RunRecord] = {}
        self._due: list[datetime] = []

    def run(self, run_id: str) -> RunRecord:
        if run_id not in self._runs:
            (self._runs[run_id],) = self.tx.changes.load(RunRecord, _RUN, {"id": run_id})
        return self._runs[run_id]

    def advance(self) -> None:
        tpu, before = self.tpu, self._what_the_engine_reads()
        if not tpu.held:
            tpu.read_from = None
            proof.pin(self.scene)
            while self._advance_once():
                pass
            self._ask_for_reports()
        self._save()
        self.tx.runs_are_up_to_date(self.snapshot, min(self._due, default=None))
        if before != self._what_the_engine_reads() and not tpu.ended_at:
            self.tx.enqueue(self.snapshot)

    def apply(self, wants: RunWants) -> None:
        for want in wants:
            if isinstance(want, LookAgain):
                self._due.append(want.at)
            elif isinstance(want, Note):
                logs.note(self.tx, want.run.id, want.run.tries, want.text)
            elif isinstance(want, Output):
                logs.append(self.tx, want.run.id, want.run.tries, want.rank, 0, want.text.encode())
            elif isinstance(want, Ended):
                endings.announce(self.tx, want.run, self.snapshot)
            else:
                self.tx.apply(self.snapshot, [want])

    def _advance_once(self) -> bool:
        """Whether the TPU has changed hands, so that there is more to do."""
        tpu = self.tpu
        if tpu.run_id:
            return self._advance_run(self.run(tpu.run_id))
        if guest := self._next_guest():
            tpu.run_id = guest.id
            afterwards.pause(self.scene)
        elif tpu.stay and not tpu.ending:
            last = self.run(tpu.stay.run_id)
            if not tpu.stay.failed and not self._hand_on(last):
                self.apply(reuse.give_way(self.tx, self.snapshot))
            if tpu.stay and not tpu.ending:
                self.apply(afterwards.stay(self.scene, tpu.stay, last))
        return tpu.run_id is not None

    def _advance_run(self, run: RunRecord) -> bool:
        tpu, scene = self.tpu, self.scene
        scene.secret_trouble = self._secret_trouble(run)
        starts_at_boot = run.kind != RunKind.GUEST and tpu.contact != Contact.ORDERS
        self.apply((at_boot if starts_at_boot else ordered).advance(scene, run))
        self._fill_in_output(run)
        if not run.ended_at or run.attempt_id:
            return False
        run.closed, tpu.run_id = True, None
        self.tx.changes.save([run])
        if run.kind != RunKind.GUEST and not tpu.ending:
            has_guest = self._next_guest() is not None
            is_kept = has_guest or (afterwards.is_wanted_to_debug(scene, run) and not run.sweep_id)
            if is_kept or not self._hand_on(run):
                self.apply(afterwards.dispose(scene, run, has_guest))
                reuse.outlast_stay(self.tx, self.snapshot)
        if run.sweep_id and run.kind == RunKind.FREE:
            sweeps.make_due(self.tx, run.sweep_id)
        return True

    def _hand_on(self, last: RunRecord) -> bool:
        """Whether the TPU has gone to another run, or has ended to make room for another owner."""
        if not afterwards.is_reusable(self.scene, last):
            return False
        if following := reuse.next_run(self.tx, self.snapshot):
            self._runs[following.id] = following
        return bool(following or self.tpu.ending)

    def _next_guest(self) -> RunRecord | None:
        self.tx.changes.save(list(self._runs.values()))
        guest_id = self.tx.connection.scalar(_GUESTS.with_only_columns(runs.c.id), {"tpu": self.tpu.id})
        return self.run(guest_id) if guest_id else None

    def _secret_trouble(self, run: RunRecord) -> str | None:
        if run.secrets and run.owner != self.tpu.owner:
            return f"{self.tpu.name} now belongs to {self.tpu.owner}, so it gets no secrets of {run.owner}."
        try:
            secrets.reveal(self.tx.connection, self.tx.settings, run.owner, run.secrets)
        except secrets.SecretUnavailable as error:
            return str(error)
        return None

    def _fill_in_output(self, run: RunRecord) -> None:
        """Gives each of the TPU's results the end of that host's log."""
        ranks = {(host.node, host.worker): host.rank for host in self.scene.hosts}
        self.tpu.results = tuple(
            result.model_copy(update={"output": logs.tail(self.tx.connection, run.id, run.tries, rank)})
            if result.output is None and (rank := ranks.get((result.node, result.worker))) is not None
            else result
            for result in self.tpu.results
        )

    def _ask_for_reports(self) -> None:
        tpu, timings = self.tpu, self.snapshot.timings
        intervals = [proof.read_interval(self.scene, needed=tpu.run_id is not None)]
        if tpu.request.command and tpu.contact != Contact.ORDERS and not tpu.ending:
            intervals.append(timings.report_poll)
        interval = min(filter(None, intervals), default=None)
        tpu.report_seconds = interval.total_seconds() if interval else None

    def _what_the_engine_reads(self) -> object:
        tpu, jobs = self.tpu, len(self.snapshot.jobs)
        return tpu.ending, tpu.read_from, tpu.report_seconds, tpu.expires_at, tpu.request, jobs

    def _save(self) -> None:
        """Also forgets the hosts of hardware that is gone, whose keys then open nothing."""
        existing = {attempt.id for attempt in self.snapshot.open_attempts}
        self.tx.changes.save([*self._runs.values(), *self.scene.hosts])
        if gone := {host.attempt_id for host in self.scene.hosts} - existing:
            self.tx.connection.execute(hosts.delete().where(hosts.c.attempt_id.in_(gone)))
