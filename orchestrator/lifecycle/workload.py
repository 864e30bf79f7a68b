"""Ending a TPU on its hosts' word: the command has finished, or nobody is using it."""

from dataclasses import dataclass, replace
from datetime import timedelta

from orchestrator.clock import LONG_AGO
from orchestrator.cloud.errors import Cause, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import Condition, Resource, last_part
from orchestrator.hosts import reports
from orchestrator.hosts.reports import HostReport, NodeReport
from orchestrator.lifecycle.calls import Call, Read, Steps, has_looked
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import Phase
from tpuyard.models.fields import span
from tpuyard.models.tpus import GuestAttribute

REPORT_LIFE = timedelta(minutes=3)


@dataclass
class ReadReports(Call[list[GuestAttribute]]):
    node_name: str

    def send(self, gateway: Gateway) -> list[GuestAttribute]:
        return gateway.guest_attributes(self.attempt.address, self.node_name, reports.NAMESPACE)

    def answered(self, s: Snapshot, answer: list[GuestAttribute]) -> None:
        self._store(s, reports.parse(answer))

    def failed(self, s: Snapshot, failure: Failure) -> None:
        last = s.tpu.reports.get(self.node_name) or NodeReport(s.now, {})
        error = None if failure.cause == Cause.NOT_FOUND else failure.message  # no host has written yet
        if error and error != last.error:
            s.record("call.failed", f"The reports of {self.node_name}'s hosts cannot be read: {error}")
        self._store(
            s, {worker: replace(host, idle_seconds=None) for worker, host in last.hosts.items()}, error
        )

    def _store(self, s: Snapshot, hosts: dict[int, HostReport], error: str | None = None) -> None:
        if self.attempt.phase == Phase.LIVE:
            s.tpu.reports = s.tpu.reports | {self.node_name: NodeReport(s.now, hosts, error)}


def watch(s: Snapshot) -> Steps:
    request, attempt = s.tpu.request, s.live
    if not attempt or not (request.command or request.idle_timeout):
        return
    if s.tpu.command_failed_at and s.reached(
        kept_until := s.tpu.command_failed_at + span(request.keep_on_failure)
    ):
        if has_looked(attempt, kept_until):
            end(s, Reason.COMMAND_FAILED, _failure_message(s))
        else:
            yield Read(attempt)  # a preemption would have been the real cause
        return
    if not attempt.resource or attempt.resource.condition != Condition.READY:
        return

    hosts, interval = _hosts(s, attempt.resource), s.settings.report_interval
    read_at = dict.fromkeys(attempt.node_names, attempt.ready_at or s.now)
    read_at |= {name: report.read_at for name, report in s.tpu.reports.items() if name in read_at}
    # A read that seems to lie in the future was made before the clock stepped back.
    read_at = {name: at if at <= s.now + interval else LONG_AGO for name, at in read_at.items()}
    if request.command and hosts and all(host.exit_status == 0 for host in hosts):
        end(s, Reason.FINISHED, "The command succeeded on every host.")
    elif request.command and not s.tpu.command_failed_at and any(host.exit_status for host in hosts):
        s.tpu.command_failed_at = s.now
        s.record("command.failed", f"{_failure_message(s)} The TPU stays for {request.keep_on_failure}.")
    elif request.idle_timeout and hosts and all(_is_idle(s, host, request.idle_timeout) for host in hosts):
        interval /= 2  # somebody may have logged in to a slice since its last read
        if s.now - min(read_at.values()) < interval:
            end(s, Reason.IDLE, f"Nobody used it for {request.idle_timeout}.")
    # Oldest first, or the last slices of many would never have their turn.
    for name in sorted(attempt.node_names, key=read_at.__getitem__):
        if s.reached(read_at[name] + interval):
            yield ReadReports(attempt, name)


def _hosts(s: Snapshot, resource: Resource) -> list[HostReport]:
    """One report for every host, and an empty one where there is none."""
    hosts = []
    for node in resource.nodes:
        report = s.tpu.reports.get(last_part(node.name))
        found = report.hosts if report else {}
        hosts += [found.get(worker, HostReport()) for worker in range(max(1, len(node.endpoints)))]
    return hosts


def _is_idle(s: Snapshot, host: HostReport, timeout: str) -> bool:
    if host.idle_seconds is None or not host.reported_at or s.now - host.reported_at > REPORT_LIFE:
        return False
    return host.idle_seconds >= span(timeout).total_seconds()


def _failure_message(s: Snapshot) -> str:
    failures = (
        f"The command ended with status {host.exit_status} on worker {worker} of {name}."
        for name, report in s.tpu.reports.items()
        for worker, host in report.hosts.items()
        if host.exit_status
    )
    return next(failures, "The command failed.")
