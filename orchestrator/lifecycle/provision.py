"""Following each attempt until it is ready, or until it is clear that it never will be."""

from dataclasses import dataclass, replace
from datetime import timedelta

from orchestrator.cloud.errors import FORGOTTEN, Cause, CloudError, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import Condition, Kind, Resource, Sighting
from orchestrator.lifecycle import attempts, loss
from orchestrator.lifecycle.calls import Read, ReadOperation, Steps, when_allowed
from orchestrator.lifecycle.create import Create, max_wait, set_back, try_last
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.search import leader, settles_in_queue_at, untouched_zones
from orchestrator.lifecycle.snapshot import News, Snapshot
from orchestrator.store import leases
from orchestrator.store.tables.records import AttemptRecord, Phase
from tpuyard.models.fields import spell
from tpuyard.models.tpus import JobState

SENDS_BEFORE_MOVING_ON = 3
FIRST_STAY_IN_QUEUE = timedelta(minutes=10)

_LIFELESS = (Condition.DEAD, Condition.DOWN, Condition.STOPPED)


def follow(s: Snapshot) -> Steps:
    for attempt in s.in_phase(Phase.WANTED):
        if attempt.resource and attempt.resource.condition == Condition.READY:
            win(s, attempt)
            return
        admitted = attempt.resource and attempt.resource.state in ("PROVISIONING", "ACTIVE")
        if admitted and not attempt.admitted_at:
            attempt.admitted_at = s.now
            s.news.append(News(attempt, "available"))
    for attempt in s.in_phase(Phase.WANTED):
        if s.tpu.ending:
            return
        if attempt.resource and attempt.resource.condition == Condition.QUEUED:
            s.reached(settles_in_queue_at(s, attempt))  # from then on it is read less often
        if attempt.resource:
            yield from _follow_resource(s, attempt, attempt.resource)
        elif attempt.operation_id or attempt.seen:
            yield from _explain_absence(s, attempt)
        elif not leases.is_taken(s.tpu, s.now):  # or the create is still on its way
            yield from _resolve_unknown(s, attempt)


def win(s: Snapshot, winner: AttemptRecord) -> None:
    tpu = s.tpu
    winner.phase, winner.ready_at = Phase.LIVE, s.now
    attempts.forget_failures(winner)
    s.stop_following(winner)
    for loser in s.in_phase(Phase.WANTED):
        attempts.let_go(s, loser, "lost_race", f"{winner.zone} was ready first.")
    if not tpu.ready_at:
        tpu.ready_at = s.now
        tpu.expires_at = s.now + timedelta(seconds=tpu.ttl_seconds) if tpu.ttl_seconds else None
    tpu.failures, tpu.last_answer = 0, None
    # A zone that has just let it down stays last for a replacement, but each gets another chance.
    tpu.setbacks = {
        zone: replace(setback, final=False) for zone, setback in tpu.setbacks.items() if zone != winner.zone
    }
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
            yield from _vanished(s, attempt, failure)
    elif resource.state == "SUSPENDING":
        pass  # a failed build ends in FAILED, with the reason
    elif (failure or resource.condition in _LIFELESS) and s.fresh != attempt.id:  # a list can be stale
        yield from when_allowed(s, Read(attempt))
    elif resource.failure and _may_have_expired(s, attempt, resource.failure):
        set_back(s, attempt, Failure(Cause.STOCKOUT, resource.failure.message))
    elif resource.condition in _LIFELESS:
        died = Failure(Cause.TRANSIENT, f"It turned {resource.state} before it was ready.")
        set_back(s, attempt, failure or died)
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
    """Google does not say with which code a wait in its queue runs out, so it can look like any failure."""
    unspecific = failure.cause in (Cause.REFUSED, Cause.NOT_FOUND, Cause.UNAVAILABLE)
    return unspecific and not attempt.admitted_at and s.reached(attempt.wait_until)


def _explain_absence(s: Snapshot, attempt: AttemptRecord) -> Steps:
    """Google accepted the create, and we see nothing: not yet, or not any more."""
    create = s.operation(attempt)
    if create and not create.done:
        if attempt.missing:
            yield from when_allowed(s, ReadOperation(attempt, create))
    elif s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
    else:
        yield from _vanished(s, attempt, _failure_of(s, attempt))


def _vanished(s: Snapshot, attempt: AttemptRecord, failure: Failure | None) -> Steps:
    create = s.operation(attempt)
    succeeded = not failure and (attempt.kind == Kind.QUEUED or (create and not create.failure))
    # A delete also makes a running create fail, and then only its operation tells that from a failed build.
    by_person = loss.by_person(s, attempt) if succeeded else attempt.deleted_by_person
    words = f"It vanished before it was ready. {loss.PRESUMED if succeeded and by_person is False else ''}"
    failure = failure or Failure(Cause.TRANSIENT, words.strip())
    in_a_race = len(s.in_phase(Phase.WANTED)) > 1
    if by_person is False or failure.cause != Cause.TRANSIENT or not attempt.seen or in_a_race:
        set_back(s, attempt, failure)
    elif by_person:
        end(s, Reason.DELETED_OUTSIDE, "Somebody deleted it outside tpuyard before it was ready.")
    else:
        yield from when_allowed(s, loss.FindDelete(attempt))


@dataclass
class ReadOrBlameZone(Read):
    """A read that, if it fails, finds out whether the zone or all of Google is to blame."""

    other_zone: str

    def send(self, gateway: Gateway) -> Sighting:
        try:
            return super().send(gateway)
        except CloudError as error:
            if error.failure.cause in (Cause.UNAUTHENTICATED, Cause.RATE_LIMIT):
                raise
            first = error.failure
        other_zone_answers = False
        try:
            gateway.check_zone(self.attempt.project, self.other_zone)
            other_zone_answers = True
            super().send(gateway)
        except CloudError as error:
            words = " ".join(dict.fromkeys([first.message, error.failure.message]))
            cause = Cause.UNREACHABLE if other_zone_answers else error.failure.cause
            raise CloudError(Failure(cause, words)) from error
        raise CloudError(first)  # Google has come back just now, so the zone is not to blame

    def failed(self, s: Snapshot, failure: Failure) -> None:
        if (
            failure.cause == Cause.UNREACHABLE
            and self.attempt.phase == Phase.WANTED
            and not self.attempt.seen
        ):
            set_back(s, self.attempt, failure)
        else:
            super().failed(s, failure)


def _resolve_unknown(s: Snapshot, attempt: AttemptRecord) -> Steps:
    """The create got no clear answer. Look for its name, and failing that, repeat it."""
    elsewhere = untouched_zones(s)
    if s.fresh != attempt.id and elsewhere and attempt.failures > 1:
        yield from when_allowed(s, ReadOrBlameZone(attempt, elsewhere[attempt.failures % len(elsewhere)]))
    elif s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
    elif attempt.name_taken:
        set_back(s, attempt, Failure(Cause.NAME_TAKEN, f"The name {attempt.name} is somebody else's."))
    elif attempt.unanswered >= SENDS_BEFORE_MOVING_ON and elsewhere:
        # Reads work here, so the fault may lie with creates everywhere: only this TPU avoids the zone.
        message = attempt.last_answer or "Google did not answer."
        attempts.let_go(s, attempt, Cause.UNAVAILABLE, message)
        try_last(s, attempt.zone, message)
        s.tpu.last_answer = f"{attempt.zone}: {message}"
    else:
        yield Create(attempt)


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
    try_last(s, attempt.zone, message)
    s.news.append(News(attempt, Cause.STOCKOUT, message))
    s.tpu.failures += 1


def _failure_of(s: Snapshot, attempt: AttemptRecord) -> Failure | None:
    """Why the create failed. That Google has forgotten the operation is no reason."""
    create = s.operation(attempt)
    failure = create.failure if create else None
    return failure if failure and failure != FORGOTTEN else None
