"""Noticing that a TPU's hardware is lost, and getting more if that was asked for."""

from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle import attempts, loss, setbacks
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Confirm, Event, LookAgain, Wants
from orchestrator.model import hardware
from orchestrator.model.resource import Condition, Resource, last_part


def notice_loss(snapshot: Snapshot) -> Wants:
    """Replaces or ends a TPU whose hardware is gone, once a get has confirmed that."""
    attempt = snapshot.live
    if not attempt:
        return
    resource = attempt.resource
    if resource and resource.condition == Condition.DOWN:
        attempt.down_since = attempt.down_since or snapshot.now
        if snapshot.now < (lost_at := attempt.down_since + snapshot.timings.repair):
            yield LookAgain(lost_at)
            return
    elif resource and not resource.condition.is_lost:
        attempt.down_since = attempt.deleted_by_person = None
        return
    # Some slices of an adopted group can outlive the others, and an admin chose to keep them.
    if resource and resource.uid and attempt.adopted and resource.billed_nodes:
        return
    if (not resource or resource.deleted_outside) and loss.by_person(attempt) is None:
        yield loss.FindDelete(attempt)
    else:
        yield Confirm(attempt, lambda: _lost(snapshot, attempt))


def _lost(snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    resource = attempt.resource
    if resource and not resource.deleted_outside:
        return _preempted(
            snapshot, attempt, f"Google took it back in {attempt.zone} ({_damage(attempt, resource)})."
        )
    if loss.by_person(attempt):
        return end(snapshot, Reason.DELETED_OUTSIDE, "Somebody deleted it outside tpuyard.")
    return _preempted(snapshot, attempt, f"It is gone from {attempt.zone}. {loss.PRESUMED}")


def _damage(attempt: AttemptRecord, resource: Resource) -> str:
    gone = set(attempt.node_names) - {last_part(node.name) for node in resource.nodes}
    words = sorted(set(resource.unready_states)) or [f"{name} is gone" for name in sorted(gone)]
    return ", ".join(words if resource.nodes and words else [resource.state])


def _preempted(snapshot: Snapshot, attempt: AttemptRecord, message: str) -> Wants:
    tpu, policy = snapshot.tpu, snapshot.tpu.request.on_preemption
    if policy == "delete":
        return [Event("tpu.preempted", message), *end(snapshot, Reason.PREEMPTED, message)]

    attempts.give_up(snapshot, attempt, Reason.PREEMPTED)
    snapshot.add_job("provision")
    tpu.wait_until, tpu.last_answer = None, message
    was_early = snapshot.now - (attempt.ready_at or snapshot.now) < snapshot.timings.healthy_life
    tpu.early_preemptions, tpu.retry_at = tpu.early_preemptions + 1 if was_early else 0, None
    if tpu.early_preemptions > 1:
        tpu.retry_at = snapshot.retry_time(tpu.early_preemptions)
        setbacks.try_last(snapshot, attempt.candidate, message)
    elif not was_early:
        tpu.setbacks = {}  # they are too old to say anything
    if policy == "recreate_in_region":
        home = hardware.region(attempt.zone)
        elsewhere = [each for each in tpu.candidates if hardware.region(each.zone) != home]
        setbacks.rule_out(snapshot, elsewhere, f"It must stay in {home}.")
    return [Event("tpu.preempted", f"{message} A replacement is being sought.")]
