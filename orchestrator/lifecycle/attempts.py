"""What can happen to an attempt: it is seen, it is let go, it is closed."""

from orchestrator import hardware
from orchestrator.cloud.values import ATTEMPT_LABEL, INSTALLATION_LABEL, Resource, Sighting
from orchestrator.cost import meter
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, ChargeRecord, Phase


def see(s: Snapshot, attempt: AttemptRecord, sighting: Sighting) -> None:
    """Takes in what a read found under the attempt's name. What is not ours counts as not there."""
    resource = sighting.resource
    ours = resource if resource and is_ours(s, attempt, resource) else None
    if ours:
        attempt.seen = ours
        if attempt.phase != Phase.LIVE:
            attempt.uid = ours.uid or attempt.uid
        _set_meter(s, attempt, ours.billed_nodes)
    if attempt.seen and sighting.digest != attempt.digest:
        attempt.retry_at = None  # it has changed, so what failed before may work now
    if attempt.phase == Phase.LIVE:  # only reads fail in this phase, and this one has not
        attempt.failures, attempt.last_answer = 0, None
    attempt.missing = not ours
    attempt.digest = sighting.digest
    attempt.revision += 1


def is_ours(s: Snapshot, attempt: AttemptRecord, resource: Resource) -> bool:
    labels = resource.labels
    labelled = labels.get(INSTALLATION_LABEL) == s.installation and labels.get(ATTEMPT_LABEL) == attempt.id
    if resource.uid is None:  # nodes that outlived their queued resource
        return labelled or bool(attempt.seen and set(resource.node_uids) <= set(attempt.seen.node_uids))
    if attempt.uid:
        # An unanswered create can land after its repeat has come and gone, and make a twin.
        return resource.uid == attempt.uid or (labelled and attempt.unanswered > 0)
    # Somebody may clear the labels before we first look. Our create's result still names the node.
    create = s.operation(attempt)
    return labelled or bool(create and create.made == resource.uid)


def let_go(s: Snapshot, attempt: AttemptRecord, outcome: str, message: str | None = None) -> None:
    """From here on the attempt is never the TPU's hardware, and whatever it made is removed."""
    attempt.phase, attempt.removing_since = Phase.REMOVING, s.now
    attempt.outcome, attempt.message = outcome, message
    attempt.failures, attempt.retry_at, attempt.last_answer = 0, None, None
    if message:
        s.record("attempt.ended", f"{attempt.zone}: {message}")


def close(s: Snapshot, attempt: AttemptRecord) -> None:
    _set_meter(s, attempt, 0)
    attempt.phase, attempt.closed_at, attempt.removing_since = Phase.CLOSED, s.now, None
    attempt.seen = None
    s.stop_following(attempt)


def _set_meter(s: Snapshot, attempt: AttemptRecord, billed_nodes: int) -> None:
    if billed_nodes == attempt.billed_nodes:
        return
    if attempt.billed_since:
        amount = meter.running(attempt, s.now)
        attempt.cost = meter.total([attempt.cost, amount])
        s.tpu.cost = meter.total([s.tpu.cost, amount])
        charge = ChargeRecord(
            id=s.new_id("chg"),
            owner=s.tpu.owner,
            labels=s.tpu.request.labels,
            started_at=attempt.billed_since,
            ended_at=max(s.now, attempt.billed_since),
            chips=attempt.billed_nodes * hardware.chips(s.tpu.request.accelerator_type),
            hourly=meter.hourly(attempt),
        )
        s.added.append(charge)
    attempt.billed_nodes, attempt.billed_since = billed_nodes, s.now if billed_nodes else None
