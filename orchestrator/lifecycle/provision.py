"""Following each attempt until it is ready, or until it is clear that it never will be."""

from datetime import timedelta

from orchestrator.cloud.errors import FORGOTTEN, Cause, Failure
from orchestrator.cloud.values import Condition, Kind, Resource
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.calls import Read, ReadOperation, Steps, when_allowed
from orchestrator.lifecycle.create import Create, avoid, max_wait, set_back
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.search import leader, untouched_zones
from orchestrator.lifecycle.snapshot import News, Snapshot
from orchestrator.store import leases
from orchestrator.store.tables.records import AttemptRecord, Phase
from tpuyard.models.fields import spell
from tpuyard.models.tpus import JobState

SENDS_BEFORE_MOVING_ON = 3
FIRST_STAY_IN_QUEUE = timedelta(minutes=10)


def follow(s: Snapshot) -> Steps:
    for attempt in s.in_phase(Phase.WANTED):
        if attempt.resource and attempt.resource.condition == Condition.READY:
            _win(s, attempt)
            return
        admitted = attempt.resource and attempt.resource.state in ("PROVISIONING", "ACTIVE")
        if admitted and not attempt.admitted_at:
            attempt.admitted_at = s.now
            s.news.append(News(attempt, "available"))
    for attempt in s.in_phase(Phase.WANTED):
        if s.tpu.ending:
            return
        if attempt.resource:
            yield from _follow_resource(s, attempt, attempt.resource)
        elif attempt.operation_id or attempt.seen:
            yield from _explain_absence(s, attempt)
        elif not leases.is_taken(s.tpu, s.now):  # or the create is still on its way
            yield from _resolve_unknown(s, attempt)


def _win(s: Snapshot, winner: AttemptRecord) -> None:
    tpu = s.tpu
    winner.phase, winner.ready_at = Phase.LIVE, s.now
    winner.failures, winner.last_answer = 0, None
    s.stop_following(winner)
    for loser in s.in_phase(Phase.WANTED):
        attempts.let_go(s, loser, "lost_race", f"{winner.zone} was ready first.")
    if not tpu.ready_at:
        tpu.ready_at = s.now
        tpu.expires_at = s.now + timedelta(seconds=tpu.ttl_seconds) if tpu.ttl_seconds else None
    tpu.failures, tpu.setbacks, tpu.last_answer = 0, {}, None
    if job := s.job("provision"):
        s.finish_job(job, JobState.SUCCEEDED)
    s.news.append(News(winner, "available"))
    s.record("tpu.ready", f"Ready in {winner.zone}.")


def _follow_resource(s: Snapshot, attempt: AttemptRecord, resource: Resource) -> Steps:
    create = s.operation(attempt)
    failure = resource.failure or _failure_of(s, attempt)
    if resource.deleted_outside:  # so it also looks when a list has the nodes without their queued resource
        if create and not create.done:  # Google also deletes a node that it failed to build
            yield from when_allowed(s, ReadOperation(attempt, create))
        elif s.fresh != attempt.id:
            yield from when_allowed(s, Read(attempt))
        else:
            _vanished(s, attempt, failure)
    elif resource.state == "SUSPENDING":
        pass  # a failed build ends in FAILED, with the reason
    elif resource.failure and _may_have_expired(s, attempt, resource.failure):
        set_back(s, attempt, Failure(Cause.STOCKOUT, resource.failure.message))
    elif resource.condition in (Condition.DEAD, Condition.STOPPED):
        died = Failure(Cause.TRANSIENT, f"It turned {resource.state} before it was ready.")
        set_back(s, attempt, failure or died)
    elif failure and s.fresh != attempt.id:  # trust the resource over the operation
        yield from when_allowed(s, Read(attempt))
    elif failure:
        set_back(s, attempt, failure)
    elif resource.condition == Condition.QUEUED and (ahead := leader(s)):
        yield from _leave_race(s, attempt, resource, ahead)
    elif resource.condition == Condition.QUEUED:
        yield from _try_another_queue(s, attempt)
    elif attempt.probe_until and s.reached(attempt.probe_until):
        attempt.probe_until = None
        s.news.append(News(attempt, "available"))


def _may_have_expired(s: Snapshot, attempt: AttemptRecord, failure: Failure) -> bool:
    """Google does not say with which code a wait in its queue runs out, so it can look like a refusal.

    A replacement's wait can run out at any time, since the TPU's expiry may have moved on.
    """
    refused = failure.cause in (Cause.REJECTED, Cause.NOT_FOUND) and not attempt.admitted_at
    return refused and (bool(s.tpu.ready_at) or s.reached(s.tpu.wait_until))


def _explain_absence(s: Snapshot, attempt: AttemptRecord) -> Steps:
    """Google accepted the create, and we see nothing: not yet, or not any more."""
    create = s.operation(attempt)
    if create and not create.done:
        if attempt.missing:
            yield from when_allowed(s, ReadOperation(attempt, create))
    elif s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
    else:
        _vanished(s, attempt, _failure_of(s, attempt))


def _vanished(s: Snapshot, attempt: AttemptRecord, failure: Failure | None) -> None:
    create = s.operation(attempt)
    by_a_person = attempt.seen and (attempt.kind == Kind.QUEUED or (create and not create.failure))
    if by_a_person and not failure and len(s.in_phase(Phase.WANTED)) == 1:
        end(s, Reason.DELETED_OUTSIDE, "Somebody deleted it outside tpuyard before it was ready.")
    else:
        set_back(s, attempt, failure or Failure(Cause.TRANSIENT, "It vanished before it was ready."))


def _resolve_unknown(s: Snapshot, attempt: AttemptRecord) -> Steps:
    """The create got no clear answer. Look for its name, and failing that, repeat it."""
    if attempt.name_taken and s.fresh == attempt.id:
        set_back(s, attempt, Failure(Cause.NAME_TAKEN, f"The name {attempt.name} is somebody else's."))
    elif attempt.name_taken or not attempt.read_at:
        yield from when_allowed(s, Read(attempt))
    elif attempt.unanswered >= SENDS_BEFORE_MOVING_ON and untouched_zones(s):
        set_back(s, attempt, Failure(Cause.UNREACHABLE, attempt.last_answer or "Google did not answer."))
    else:
        yield from when_allowed(s, Create(attempt))


def _leave_race(s: Snapshot, attempt: AttemptRecord, resource: Resource, ahead: AttemptRecord) -> Steps:
    if resource.state == "CREATING":  # it has not reached the queue, and may be built at once
        return
    if s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
    else:
        attempts.let_go(s, attempt, "lost_race", f"{ahead.zone} found capacity first.")


def _try_another_queue(s: Snapshot, attempt: AttemptRecord) -> Steps:
    """Leaving a queue loses our place in it, so each round through the zones stays twice as long."""
    zones = len(s.tpu.request.zones)
    rounds = min(s.tpu.failures // zones, 16)
    stay = min(FIRST_STAY_IN_QUEUE * 2**rounds, max_wait(s.tpu.request) / (zones + 1))
    if not untouched_zones(s) or not s.reached(attempt.created_at + stay):
        return
    if s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
        return
    message = f"Still waiting in Google's queue after {spell(stay)}."
    attempts.let_go(s, attempt, Cause.STOCKOUT, message)
    avoid(s, attempt, Cause.STOCKOUT, message)
    s.tpu.failures += 1


def _failure_of(s: Snapshot, attempt: AttemptRecord) -> Failure | None:
    """Why the create failed. That Google has forgotten the operation is no reason."""
    create = s.operation(attempt)
    failure = create.failure if create else None
    return failure if failure and failure != FORGOTTEN else None
