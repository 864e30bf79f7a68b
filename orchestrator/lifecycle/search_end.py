"""When to stop looking for hardware."""

from collections import defaultdict
from datetime import datetime

from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle import attempts, unanswered
from orchestrator.lifecycle.create import max_wait
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.reads import LastRead, Read, was_tried_since
from orchestrator.lifecycle.search import is_building, usable_candidates
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain, Wants
from orchestrator.model.resource import Condition
from orchestrator.model.waits import LIMITS
from tpuyard.models.fields import format_duration


def end_if_over(snapshot: Snapshot) -> Wants:
    """Ends a search that has no candidate left, or has lasted for its `max_wait`."""
    tpu = snapshot.tpu
    if not snapshot.seeking:
        return
    if not snapshot.in_phase(Phase.WANTED) and not usable_candidates(snapshot):
        yield from end(snapshot, Reason.REJECTED, f"No zone will take it. {_refusals(snapshot)}")
    elif tpu.wait_until and not tpu.expires_at:
        is_over = tpu.wait_until <= snapshot.now
        if is_over and not snapshot.uptime.since:  # downtime is counted once it has ended
            yield LookAgain(snapshot.now + snapshot.timings.downtime)
            return
        if is_over and (lost := snapshot.take_downtime()):
            tpu.wait_until = min(tpu.wait_until + lost, snapshot.now + max_wait(tpu.request))
        if snapshot.now < tpu.wait_until:
            yield LookAgain(tpu.wait_until)
        else:
            yield from _after_max_wait(snapshot, tpu.wait_until)


def _refusals(snapshot: Snapshot) -> str:
    zones_by_answer = defaultdict(list)
    for rank, setback in snapshot.tpu.setbacks.items():
        zones_by_answer[setback.message].append(snapshot.tpu.candidates[rank].zone)
    return " ".join(f"{', '.join(zones)}: {answer}" for answer, zones in zones_by_answer.items())


def _after_max_wait(snapshot: Snapshot, waited_until: datetime) -> Wants:
    tpu, wanted = snapshot.tpu, snapshot.in_phase(Phase.WANTED)
    grace_ends_at = waited_until + snapshot.timings.build_grace
    past_grace = grace_ends_at <= snapshot.now
    if not past_grace:
        yield LookAgain(grace_ends_at)
    # Look before giving up: it may have become ready since we last did.
    deadline = grace_ends_at if past_grace else waited_until
    if unread := [attempt for attempt in wanted if not was_tried_since(attempt, deadline)]:
        yield from map(LastRead, unread)
        return
    if any(attempt.resource and attempt.resource.condition == Condition.READY for attempt in wanted):
        return

    waited = format_duration(max_wait(tpu.request))
    answer = next((attempt.last_answer for attempt in wanted if attempt.last_answer), tpu.last_answer) or ""
    if tpu.outage and past_grace:
        message = f"Google could still not be asked three hours after the wait of {waited}. {answer}"
        yield from end(snapshot, Reason(tpu.outage), message.strip())
    elif tpu.outage:  # the wait is paused, and a read that works ends the pause
        yield from (Read(attempt) for attempt in wanted if attempt.operation_id or attempt.seen)
    elif not wanted and tpu.waits and all(wait.kind in LIMITS for wait in tpu.waits):
        yield from end(snapshot, Reason.LIMIT, f"No room came free under its limit within {waited}.")
    elif unanswered.lost_every_answer(snapshot):  # which says nothing about capacity, so it waits anew
        tpu.wait_until = snapshot.now + max_wait(tpu.request)
        yield LookAgain(snapshot.now)
    elif not any(map(is_building, wanted)):
        reason = Reason.PREEMPTED if tpu.ready_at else Reason.NO_CAPACITY
        yield from end(snapshot, reason, f"No capacity came within {waited}. {answer}".strip())
    elif past_grace:
        message = f"Google was still building it three hours after the wait of {waited}."
        yield from end(snapshot, Reason.NEVER_READY, message)
    else:
        message = f"No capacity came within {waited}."
        for attempt in wanted:
            if not is_building(attempt):
                yield from attempts.give_up(snapshot, attempt, Reason.NO_CAPACITY, message)
