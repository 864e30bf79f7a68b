"""When to ask for hardware again, and when to stop looking."""

from collections import defaultdict
from datetime import datetime, timedelta

from orchestrator.cloud.specs import unsuitable_zones
from orchestrator.cloud.values import Condition, Kind
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.calls import Place, Read, Steps, has_looked, when_allowed
from orchestrator.lifecycle.create import max_wait, rule_out, search_deadline
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, Phase
from tpuyard.models.fields import spell

BUILD_GRACE = timedelta(hours=3)
STUCK_AFTER = timedelta(minutes=15)


def usable_zones(s: Snapshot) -> list[str]:
    setbacks = s.tpu.setbacks
    return [zone for zone in s.tpu.request.zones if not (zone in setbacks and setbacks[zone].final)]


def untouched_zones(s: Snapshot) -> list[str]:
    """Where we could ask, and have nothing open."""
    occupied = {attempt.zone for attempt in s.open_attempts}
    return [zone for zone in usable_zones(s) if zone not in occupied]


def is_building(attempt: AttemptRecord) -> bool:
    if attempt.resource:
        return attempt.resource.condition != Condition.QUEUED
    return attempt.kind != Kind.QUEUED and bool(attempt.operation_id) and not attempt.missing


def settles_in_queue_at(s: Snapshot, attempt: AttemptRecord) -> datetime:
    """A request that is still in Google's queue by then may be there for hours."""
    return attempt.created_at + s.settings.report_interval


def leader(s: Snapshot) -> AttemptRecord | None:
    """The queued resource of a race that Google has begun to build, unless that is taking too long.

    While there is one, another would only take capacity from somebody else, and bill until it can be deleted.
    """
    for attempt in s.in_phase(Phase.WANTED) if s.tpu.request.race > 1 else ():
        building = attempt.resource and attempt.resource.condition == Condition.BUSY
        if building and attempt.admitted_at and not s.reached(attempt.admitted_at + s.settings.longest_retry):
            return attempt
    return None


def give_up(s: Snapshot) -> Steps:
    tpu, wanted = s.tpu, s.in_phase(Phase.WANTED)
    if not s.seeking:
        return
    if not tpu.wait_until:  # a search begins
        rule_out(s, unsuitable_zones(tpu.request))
    if not wanted and not usable_zones(s):
        zones_by_answer = defaultdict(list)
        for zone, setback in tpu.setbacks.items():
            zones_by_answer[setback.message].append(zone)
        refusals = " ".join(f"{', '.join(zones)}: {answer}" for answer, zones in zones_by_answer.items())
        end(s, Reason.REJECTED, f"No zone will take it. {refusals}")
        return
    if tpu.expires_at or not tpu.wait_until or not s.reached(tpu.wait_until):
        return

    if not s.uptime.is_up:  # an outage is counted only once it has ended
        s.reached(s.now + s.settings.downtime)
        return
    if lost := s.take_downtime():
        tpu.wait_until = min(tpu.wait_until + lost, s.now + max_wait(tpu.request))
        if not s.reached(tpu.wait_until):
            return

    # Look before giving up: it may have become ready while we were down.
    past_grace = s.reached(tpu.wait_until + BUILD_GRACE)
    deadline = tpu.wait_until + BUILD_GRACE if past_grace else tpu.wait_until
    if unread := [attempt for attempt in wanted if not has_looked(attempt, deadline)]:
        yield from map(Read, unread)
        return
    if any(attempt.resource and attempt.resource.condition == Condition.READY for attempt in wanted):
        return
    waited = spell(max_wait(tpu.request))
    answer = next((attempt.last_answer for attempt in wanted if attempt.last_answer), tpu.last_answer)
    building = [attempt for attempt in wanted if is_building(attempt)]
    if tpu.outage and past_grace:
        message = f"Google could still not be asked three hours after the wait of {waited}. {answer or ''}"
        end(s, Reason(tpu.outage), message.strip())
    elif tpu.outage:  # the wait is paused, and a read that works ends the pause
        for attempt in wanted:
            if attempt.operation_id or attempt.seen:
                yield from when_allowed(s, Read(attempt))
    elif building and past_grace:
        end(s, Reason.NEVER_READY, f"Google was still building it three hours after the wait of {waited}.")
    elif not building:
        reason = Reason.PREEMPTED if tpu.ready_at else Reason.NO_CAPACITY
        end(s, reason, f"No capacity came within {waited}. {answer or ''}".strip())
    else:
        for attempt in wanted:
            if not is_building(attempt):
                attempts.let_go(s, attempt, Reason.NO_CAPACITY, f"No capacity came within {waited}.")


def ask(s: Snapshot) -> Steps:
    tpu, deadline = s.tpu, search_deadline(s.tpu)
    tpu.line = tpu.line_zones = None  # placement puts it back in line, if it still has to wait
    wanted = s.in_phase(Phase.WANTED)
    if (
        not s.seeking
        or len(wanted) >= tpu.request.race
        or (deadline and deadline <= s.now and not tpu.outage)
    ):
        return
    if leader(s):
        return
    # What is left of earlier attempts holds quota, so it goes first.
    remains = [attempt for attempt in s.in_phase(Phase.REMOVING) if _holds_quota(s, attempt)]
    if any(attempt.ready_at for attempt in remains) or not s.reached(tpu.retry_at):
        return
    occupied = {attempt.zone for attempt in wanted + remains}
    if zones := [zone for zone in usable_zones(s) if zone not in occupied]:
        yield Place(zones)


def _holds_quota(s: Snapshot, attempt: AttemptRecord) -> bool:
    """A deletion that is stuck must not hold up the search for ever."""
    return bool(attempt.resource) and not s.reached((attempt.removing_since or s.now) + STUCK_AFTER)
