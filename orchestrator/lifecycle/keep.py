"""Noticing that a TPU's hardware has died, and getting more if that was asked for."""

from datetime import timedelta

from orchestrator import hardware
from orchestrator.cloud.values import Condition
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.calls import Read, Steps, when_allowed
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, Setback

HEALTHY_LIFE = timedelta(minutes=10)


def keep(s: Snapshot) -> Steps:
    attempt = s.live
    if not attempt:
        return
    resource = attempt.resource
    if resource and resource.uid != attempt.uid:
        resource = None  # a twin, or the remains of a queued resource
    if resource and resource.condition not in (Condition.DEAD, Condition.LEAVING):
        return
    if resource and attempt.adopted and resource.billed_nodes:
        return  # slices can outlive a failed queued resource, and an admin chose to keep them
    if s.fresh != attempt.id:  # a list can be stale, and this cannot be undone
        yield from when_allowed(s, Read(attempt))
    elif not resource or resource.deleted_outside:
        end(s, Reason.DELETED_OUTSIDE, "Somebody deleted it outside tpuyard.")
    else:
        states = {resource.state, *(node.state for node in resource.nodes)} - {"ACTIVE", "READY"}
        _preempted(s, attempt, f"Google took it back in {attempt.zone} ({', '.join(sorted(states))}).")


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
    tpu.deaths = tpu.deaths + 1 if died_young else 0
    tpu.retry_at = s.retry_time(tpu.deaths) if tpu.deaths > 1 else None
    if policy == "recreate_in_region":
        home = hardware.region(attempt.zone)
        elsewhere = [zone for zone in tpu.request.zones if hardware.region(zone) != home]
        tpu.setbacks = dict.fromkeys(elsewhere, Setback(s.now, f"It must stay in {home}.", final=True))
