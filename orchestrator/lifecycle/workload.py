"""Ending a TPU because of what its hosts report: the command has finished, or nobody is using it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.reads import LastRead, was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Event, LookAgain, Wants
from orchestrator.model import reports
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.failure import Cause, Failure
from orchestrator.model.reports import HostReport, NodeReport
from orchestrator.model.resource import Condition, Resource, last_part
from tpuyard.models.fields import parse_duration
from tpuyard.models.tpus import GuestAttribute

REPORT_LIFE = timedelta(minutes=3)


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
            snapshot.tpu.reports = snapshot.tpu.reports | {self.node_name: report}


def watch(snapshot: Snapshot) -> Wants:
    """Reads the hosts' reports, and ends a TPU whose command has ended or that is idle."""
    tpu, request = snapshot.tpu, snapshot.tpu.request
    if not (request.command or request.idle_timeout) or not (attempt := snapshot.live):
        return
    if tpu.command_failed_at:
        kept_until = tpu.command_failed_at + parse_duration(request.keep_on_failure)
        if snapshot.now < kept_until:
            yield LookAgain(kept_until)
        elif was_tried_since(attempt, kept_until):
            yield from end(snapshot, Reason.COMMAND_FAILED, _failure_message(snapshot))
            return
        else:
            yield LastRead(attempt)  # a preemption would have been the real cause
            return
    if attempt.resource and attempt.resource.condition == Condition.READY:
        yield from _judge_reports(snapshot, attempt, _hosts(snapshot, attempt.resource))


def _judge_reports(snapshot: Snapshot, attempt: AttemptRecord, hosts: list[HostReport]) -> Wants:
    tpu, request, now = snapshot.tpu, snapshot.tpu.request, snapshot.now
    interval, read_at = snapshot.timings.report_poll, _last_reads(snapshot, attempt)
    if request.command and hosts and all(host.exit_status == 0 for host in hosts):
        yield from end(snapshot, Reason.FINISHED, "The command succeeded on every host.")
    elif request.command and not tpu.command_failed_at and any(host.exit_status for host in hosts):
        tpu.command_failed_at = now
        yield Event(
            "command.failed", f"{_failure_message(snapshot)} The TPU stays for {request.keep_on_failure}."
        )
    elif request.idle_timeout and hosts and all(_is_idle(host, request.idle_timeout, now) for host in hosts):
        interval /= 2  # somebody may have logged in to a slice since its last read
        if now - min(read_at.values()) < interval:
            yield from end(snapshot, Reason.IDLE, f"Nobody used it for {request.idle_timeout}.")
    # Oldest first, or the last slices of many would never have their turn.
    for name in sorted(read_at, key=read_at.__getitem__):
        due_at = read_at[name] + interval
        yield LookAgain(due_at) if now < due_at else ReadReports(attempt, name)


def _last_reads(snapshot: Snapshot, attempt: AttemptRecord) -> dict[str, datetime]:
    times = dict.fromkeys(attempt.node_names, attempt.ready_at or snapshot.now)
    times |= {name: report.read_at for name, report in snapshot.tpu.reports.items() if name in times}
    # A read that seems to lie in the future was made before the clock stepped back.
    latest = snapshot.now + snapshot.timings.report_poll
    return {name: at if at <= latest else LONG_AGO for name, at in times.items()}


def _hosts(snapshot: Snapshot, resource: Resource) -> list[HostReport]:
    """One report for every host, and an empty one where there is none."""
    hosts = []
    for node in resource.nodes:
        report = snapshot.tpu.reports.get(last_part(node.name))
        found = report.hosts if report else {}
        hosts += [found.get(worker, HostReport()) for worker in range(max(1, len(node.endpoints)))]
    return hosts


def _is_idle(host: HostReport, timeout: str, now: datetime) -> bool:
    if host.idle_seconds is None or not host.reported_at or now - host.reported_at > REPORT_LIFE:
        return False
    return host.idle_seconds >= parse_duration(timeout).total_seconds()


def _failure_message(snapshot: Snapshot) -> str:
    failures = (
        f"The command ended with status {host.exit_status} on worker {worker} of {name}."
        for name, report in snapshot.tpu.reports.items()
        for worker, host in report.hosts.items()
        if host.exit_status
    )
    return next(failures, "The command failed.")
