"""Ending or stopping a TPU that nobody is using, after a warning."""

from datetime import datetime, timedelta

from orchestrator.lifecycle import actions, reports
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.expiry import TIME_TO_ACT
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Wants
from orchestrator.model.reports import HostReport
from orchestrator.model.resource import Condition
from tpuyard.models.fields import format_duration, parse_duration

REPORT_LIFE = timedelta(minutes=3)
LONGEST_WARNING = timedelta(minutes=10)


def watch(snapshot: Snapshot) -> Wants:
    tpu, attempt, now = snapshot.tpu, snapshot.live, snapshot.now
    if not tpu.request.idle_timeout:
        return
    if not (attempt and attempt.resource and attempt.resource.condition == Condition.READY):
        tpu.idle_warned_at = None
        return
    stops = tpu.request.on_idle == "stop"
    if stops and actions.is_switched_off(snapshot):
        return
    timeout, interval = parse_duration(tpu.request.idle_timeout), snapshot.timings.report_poll
    lead = min(LONGEST_WARNING, timeout / 2)
    idle = min((_idle_for(host, now) for host in reports.of_hosts(snapshot, attempt)), default=timedelta(0))
    if attempt.disturbed_at:  # a report from before a stop may still be there after the start
        idle = min(idle, now - attempt.disturbed_at)
    if idle < timeout - lead:
        tpu.idle_warned_at = None
    elif not tpu.idle_warned_at:
        tpu.idle_warned_at = now
        left = format_duration(max(timeout - idle, min(lead, TIME_TO_ACT)))
        advice = f"Use it within {left} to keep it{' running' if stops else ''}."
        yield Event("tpu.idle", f"Nobody has used it for {format_duration(idle)}. {advice}")
    elif idle >= timeout and now - tpu.idle_warned_at >= min(lead, TIME_TO_ACT):
        interval /= 2  # somebody may have logged in to a slice since its last read
        if now - min(reports.last_reads(snapshot, attempt).values()) < interval:
            why = f"Nobody used it for {tpu.request.idle_timeout}."
            if stops:
                tpu.idle_warned_at = now + timeout  # should the stop fail, the next one waits this long
                snapshot.add_job("stop")
                yield Event("job.requested", f"Stopping it. {why}")
            else:
                yield from end(snapshot, Reason.IDLE, why)
            return
    yield from reports.read_every(snapshot, attempt, interval)


def _idle_for(host: HostReport, now: datetime) -> timedelta:
    if host.idle_seconds is None or not host.reported_at or now - host.reported_at > REPORT_LIFE:
        return timedelta(0)
    return timedelta(seconds=host.idle_seconds)
