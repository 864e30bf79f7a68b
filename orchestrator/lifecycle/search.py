"""When to ask for hardware again, and when to stop looking."""

from collections import defaultdict
from datetime import datetime, timedelta

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import attempts, setbacks
from orchestrator.lifecycle.create import max_wait, search_deadline
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.reads import LastRead, Read, was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain, Place, Wants
from orchestrator.model.candidate import Candidate
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.resource import Condition
from orchestrator.model.waits import LIMITS
from tpuyard.models.fields import format_duration

ASKED_PER_REFUSAL = 3


def usable_candidates(snapshot: Snapshot) -> list[Candidate]:
    return [each for each in snapshot.tpu.candidates if not setbacks.is_ruled_out(snapshot, each)]


def untouched_candidates(snapshot: Snapshot) -> list[Candidate]:
    """Those that we could ask for now, and have no open attempt of."""
    occupied = {attempt.candidate.rank for attempt in snapshot.open_attempts}
    return [
        each for each in usable_candidates(snapshot) if each.rank not in occupied and is_due(snapshot, each)
    ]


def is_due(snapshot: Snapshot, candidate: Candidate) -> bool:
    """Whether the search has lasted as long as the candidate's `after` asks."""
    return not candidate.after_seconds or _due_at(snapshot, candidate) <= snapshot.now


def _due_at(snapshot: Snapshot, candidate: Candidate) -> datetime:
    tpu = snapshot.tpu
    began = tpu.wait_until - max_wait(tpu.request) if tpu.wait_until else snapshot.now
    return began + timedelta(seconds=candidate.after_seconds)


def start_waiting(snapshot: Snapshot) -> LookAgain:
    """Starts the clock of `max_wait`, unless it runs already."""
    tpu = snapshot.tpu
    if not tpu.wait_until:
        tpu.wait_until = snapshot.now + max_wait(tpu.request)
        if not tpu.warned:  # a replacement's owner is still owed the downtime since their warning
            snapshot.take_downtime()
    return LookAgain(
        tpu.wait_until if snapshot.now < tpu.wait_until else snapshot.now + snapshot.timings.longest_retry
    )


def is_building(attempt: AttemptRecord) -> bool:
    if attempt.resource:
        return not attempt.resource.condition.is_waiting
    return not attempt.candidate.queued and bool(attempt.operation_id) and not attempt.missing


def leader(snapshot: Snapshot) -> AttemptRecord | None:
    """The one of several attempts that has left Google's queue to be built, unless that is taking too long.

    While there is one, another would only take capacity from somebody else, and bill until it can be deleted.
    """
    for attempt in snapshot.in_phase(Phase.WANTED) if snapshot.tpu.most_attempts > 1 else ():
        building = attempt.resource and attempt.resource.condition == Condition.BUSY
        if building and attempt.admitted_at and snapshot.now < lead_ends_at(snapshot, attempt):
            return attempt
    return None


def lead_ends_at(snapshot: Snapshot, attempt: AttemptRecord) -> datetime:
    return (attempt.admitted_at or snapshot.now) + snapshot.timings.build


def give_up(snapshot: Snapshot) -> Wants:
    """Ends a search that has no candidate left, or has lasted for its `max_wait`."""
    tpu = snapshot.tpu
    if not snapshot.seeking:
        return
    if not snapshot.in_phase(Phase.WANTED) and not usable_candidates(snapshot):
        yield from end(snapshot, Reason.REJECTED, f"No zone will take it. {_refusals(snapshot)}")
    elif tpu.wait_until and not tpu.expires_at:
        if (
            tpu.wait_until <= snapshot.now and not snapshot.uptime.since
        ):  # downtime is counted once it has ended
            yield LookAgain(snapshot.now + snapshot.timings.downtime)
            return
        if tpu.wait_until <= snapshot.now and (lost := snapshot.take_downtime()):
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
    elif not any(map(is_building, wanted)):
        reason = Reason.PREEMPTED if tpu.ready_at else Reason.NO_CAPACITY
        yield from end(snapshot, reason, f"No capacity came within {waited}. {answer}".strip())
    elif past_grace:
        message = f"Google was still building it three hours after the wait of {waited}."
        yield from end(snapshot, Reason.NEVER_READY, message)
    else:
        for attempt in wanted:
            if not is_building(attempt):
                yield from attempts.give_up(
                    snapshot, attempt, Reason.NO_CAPACITY, f"No capacity came within {waited}."
                )


def ask(snapshot: Snapshot) -> Wants:
    """Asks placement for another attempt, if the TPU may have one."""
    tpu, now = snapshot.tpu, snapshot.now
    tpu.waits = ()  # placement puts it back on a waitlist, if it still has to wait
    if not snapshot.seeking:
        return
    wanted, deadline = snapshot.in_phase(Phase.WANTED), search_deadline(tpu)
    if ahead := leader(snapshot):
        yield LookAgain(lead_ends_at(snapshot, ahead))
        return
    if len(wanted) >= tpu.most_attempts or (deadline and deadline <= now and not tpu.outage):
        return

    # What is left of earlier attempts holds quota, so it goes first, unless its deletion is stuck.
    remains = []
    for attempt in snapshot.in_phase(Phase.REMOVING):
        stuck_at = (attempt.removing_since or now) + snapshot.timings.stuck_deletion
        if attempt.resource and now < stuck_at:
            remains.append(attempt)
            yield LookAgain(stuck_at)
    if any(attempt.ready_at for attempt in remains):
        return
    occupied = {attempt.candidate.rank for attempt in wanted + remains}
    free = [each for each in usable_candidates(snapshot) if each.rank not in occupied]
    if tpu.retry_at and now < tpu.retry_at:
        yield LookAgain(tpu.retry_at)
        return
    hopes = [each for each in wanted if now < _hoped_for_until(snapshot, each)]
    if hopes and not tpu.request.race:
        yield LookAgain(min(_hoped_for_until(snapshot, each) for each in hopes))
        free = _beside(snapshot, hopes, free)
    if free:
        yield from (LookAgain(_due_at(snapshot, each)) for each in free if not is_due(snapshot, each))
        due = [each for each in free if is_due(snapshot, each)]
        yield Place(due) if due else start_waiting(snapshot)


def _hoped_for_until(snapshot: Snapshot, attempt: AttemptRecord) -> datetime:
    """We count on an attempt until it is seen in Google's queue, or takes longer than a build."""
    if attempt.probe_until or (attempt.resource and attempt.resource.condition == Condition.QUEUED):
        return LONG_AGO
    return (attempt.admitted_at or attempt.created_at) + snapshot.timings.build


def _beside(snapshot: Snapshot, hopes: list[AttemptRecord], free: list[Candidate]) -> list[Candidate]:
    """What may be asked for beside the attempts that we count on: the same thing, in zones not yet tried.

    The more zones have said no, the more are asked at once. Queues that answer promptly are asked in turn,
    since that costs only seconds, and a loser that Google has begun to build cannot be deleted.
    """
    tpu, first, wanted = snapshot.tpu, hopes[0].candidate, snapshot.in_phase(Phase.WANTED)
    answers = [each.queued_at - each.created_at for each in wanted if each.queued_at]
    if first.queued and all(took <= snapshot.timings.prompt_queue for took in answers):
        return []
    refusals = len(tpu.setbacks) + len(wanted) - len(hopes)
    has_come_round = any(each.candidate.rank in tpu.setbacks for each in hopes)
    if has_come_round or len(hopes) > ASKED_PER_REFUSAL * refusals:
        return []
    return [each for each in free if each.is_like(first) and each.rank not in tpu.setbacks]


def withdraw_hedges(snapshot: Snapshot) -> Wants:
    """Gives up the hedges whose room an admitted request needs. One that is being built may still win."""
    tpu = snapshot.tpu
    if not tpu.must_withdraw:
        return
    tpu.must_withdraw = False
    ahead = leader(snapshot)
    for attempt in snapshot.in_phase(Phase.WANTED):
        if attempt.candidate.rank not in tpu.admitted and attempt is not ahead:
            yield from attempts.give_up(snapshot, attempt, "withdrawn", "Another request needs the room.")
