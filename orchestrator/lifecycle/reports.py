"""Reading what a TPU's hosts have published as guest attributes, for the rules that need it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.reads import LastRead, was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Event, LookAgain, Wants
from orchestrator.model import reports
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.failure import Cause, Failure
from orchestrator.model.reports import HostReport, NodeReport
from orchestrator.model.resource import Condition, last_part
from tpuyard.models.tpus import GuestAttribute


@dataclass
class ReadReports(Call[list[GuestAttribute]]):
    node_name: str

    waits_out_backoff = False

    def send(self, backend: Backend) -> list[GuestAttribute]:
        return backend.guest_attributes(self.attempt.address, self.node_name, reports.NAMESPACE)

    def answered(self, snapshot: Snapshot, answer: list[GuestAttribute]) -> Wants:
        self._store(snapshot, NodeReport(snapshot.now, reports.parse(answer)))
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        last = snapshot.tpu.reports.get(self.node_name) or NodeReport(snapshot.now, {})
        error = None if failure.cause == Cause.NOT_FOUND else failure.message  # no host has written yet
        hosts = {worker: replace(host, idle_seconds=None) for worker, host in last.hosts.items()}
        self._store(snapshot, NodeReport(snapshot.now, hosts, error))
        if error and error != last.error:
            yield Event("call.failed", f"The reports of {self.node_name}'s hosts cannot be read: {error}")

    def _store(self, snapshot: Snapshot, report: NodeReport) -> None:
        if self.attempt.phase == Phase.LIVE:
            snapshot.tpu.reports = _current(snapshot) | {self.node_name: report}


def read_for_runs(snapshot: Snapshot) -> Wants:
    """Makes the reads that `orchestrator.runs` has asked for."""
    tpu, attempt = snapshot.tpu, snapshot.live
    if attempt and tpu.read_from and not was_tried_since(attempt, tpu.read_from):
        yield LastRead(attempt) if tpu.read_from <= snapshot.now else LookAgain(tpu.read_from)
    if attempt and tpu.report_seconds:
        yield from read_every(snapshot, attempt, timedelta(seconds=tpu.report_seconds))


def read_every(snapshot: Snapshot, attempt: AttemptRecord, interval: timedelta) -> Wants:
    if attempt.resource and attempt.resource.condition == Condition.READY:
        read_at = last_reads(snapshot, attempt)
        # Oldest first, or the last slices of many would never have their turn.
        for name in sorted(read_at, key=read_at.__getitem__):
            due_at = read_at[name] + interval
            yield LookAgain(due_at) if snapshot.now < due_at else ReadReports(attempt, name)


def last_reads(snapshot: Snapshot, attempt: AttemptRecord) -> dict[str, datetime]:
    times = dict.fromkeys(attempt.node_names, attempt.ready_at or snapshot.now)
    times |= {name: report.read_at for name, report in snapshot.tpu.reports.items() if name in times}
    # A read that seems to lie in the future was made before the clock stepped back.
    latest = snapshot.now + snapshot.timings.report_poll
    return {name: at if at <= latest else LONG_AGO for name, at in times.items()}


def places(attempt: AttemptRecord) -> list[tuple[str, int]]:
    """Each host's node and its number there."""
    nodes = attempt.seen.nodes if attempt.seen else ()
    return [(last_part(node.name), worker) for node in nodes for worker in range(max(1, len(node.endpoints)))]


def of_hosts(snapshot: Snapshot, attempt: AttemptRecord) -> list[HostReport]:
    """One report for each of `places`, and an empty one where there is none."""
    read = snapshot.tpu.reports
    return [
        read[node].hosts.get(worker, HostReport()) if node in read else HostReport()
        for node, worker in places(attempt)
    ]


def error(snapshot: Snapshot) -> str | None:
    """Why the reports cannot be read, while something waits for them."""
    if not (snapshot.tpu.report_seconds or snapshot.tpu.request.idle_timeout):
        return None
    return next((report.error for report in _current(snapshot).values() if report.error), None)


def _current(snapshot: Snapshot) -> dict[str, NodeReport]:
    """Those of lost hardware stay until the first read of its replacement, so that their output is kept."""
    names = snapshot.live.node_names if snapshot.live else ()
    return {name: report for name, report in snapshot.tpu.reports.items() if name in names}
