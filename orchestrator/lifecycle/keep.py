"""Noticing that a TPU's hardware has died, and getting more if that was asked for."""

from datetime import timedelta

from orchestrator import hardware
from orchestrator.cloud.values import Condition, Resource, last_part
from orchestrator.lifecycle import attempts, loss
from orchestrator.lifecycle.calls import Read, Steps, when_allowed
from orchestrator.lifecycle.create import rule_out, try_last
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord

HEALTHY_LIFE = timedelta(minutes=10)
REPAIR_WAIT = timedelta(minutes=30)


def keep(s: Snapshot) -> Steps:
    attempt = s.live
    if not attempt or not _looks_lost(s, attempt):
        return
    resource = attempt.resource
    by_person = loss.by_person(s, attempt)
    if by_person is None and (not resource or resource.deleted_outside):
        yield from when_allowed(s, loss.FindDelete(attempt))
    elif s.fresh != attempt.id:  # a list can be stale, and this cannot be undone
        yield from when_allowed(s, Read(attempt))
    elif resource and not resource.deleted_outside:
        _preempted(s, attempt, f"Google took it back in {attempt.zone} ({_damage(attempt, resource)}).")
    elif by_person:
        end(s, Reason.DELETED_OUTSIDE, "Somebody deleted it outside tpuyard.")
    else:
        _preempted(s, attempt, f"It is gone from {attempt.zone}. {loss.PRESUMED}")


def _looks_lost(s: Snapshot, attempt: AttemptRecord) -> bool:
    resource = attempt.resource
    if resource and resource.condition == Condition.DOWN:
        attempt.down_since = attempt.down_since or s.now
        if not s.reached(attempt.down_since + REPAIR_WAIT):
            return False
    elif resource and resource.condition not in (Condition.DEAD, Condition.LEAVING):
        attempt.down_since = attempt.deleted_by_person = None
        return False
    # Slices can outlive a failed queued resource, and an admin chose to keep them.
    return not (resource and resource.uid and attempt.adopted and resource.billed_nodes)


def _damage(attempt: AttemptRecord, resource: Resource) -> str:
    states = {resource.state, *(node.state for node in resource.nodes)} - {"ACTIVE", "READY"}
    gone = set(attempt.node_names) - {last_part(node.name) for node in resource.nodes}
    return ", ".join(sorted(states) or [f"{name} is gone" for name in sorted(gone)])


def _preempted(s: Snapshot, attempt: AttemptRecord, message: str) -> None:
    tpu, policy = s.tpu, s.tpu.request.on_preemption
    tpu.command_failed_at = None  # if the command failed, this was why
    if policy == "delete":
        s.record("tpu.preempted", message)
        end(s, Reason.PREEMPTED, message)
        return

    s.record("tpu.preempted", f"{message} A replacement is being sought.")
    attempts.let_go(s, attempt, Reason.PREEMPTED)
    s.add_job("provision")
    tpu.reports, tpu.wait_until, tpu.last_answer = {}, None, message
    died_young = s.now - (attempt.ready_at or s.now) < HEALTHY_LIFE
    tpu.deaths, tpu.retry_at = tpu.deaths + 1 if died_young else 0, None
    if tpu.deaths > 1:
        tpu.retry_at = s.retry_time(tpu.deaths)
        try_last(s, attempt.zone, message)
    elif not died_young:
        tpu.setbacks = {}  # they are old news by now
    if policy == "recreate_in_region":
        home = hardware.region(attempt.zone)
        elsewhere = [zone for zone in tpu.request.zones if hardware.region(zone) != home]
        rule_out(s, dict.fromkeys(elsewhere, f"It must stay in {home}."))
