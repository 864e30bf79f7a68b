"""When to ask for another attempt, and when to take a hedge back."""

from datetime import datetime

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.create import search_deadline
from orchestrator.lifecycle.search import (
    due_at,
    is_due,
    lead_ends_at,
    leader,
    start_waiting,
    usable_candidates,
)
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain, Place, Wants
from orchestrator.model.candidate import Candidate
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.resource import Condition

ASKED_PER_REFUSAL = 3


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
    promising = [each for each in wanted if now < _promising_until(snapshot, each)]
    if promising and not tpu.request.race:
        yield LookAgain(min(_promising_until(snapshot, each) for each in promising))
        free = _hedges_for(snapshot, promising, free)
    if free:
        yield from (LookAgain(due_at(snapshot, each)) for each in free if not is_due(snapshot, each))
        due = [each for each in free if is_due(snapshot, each)]
        yield Place(due) if due else start_waiting(snapshot)


def _promising_until(snapshot: Snapshot, attempt: AttemptRecord) -> datetime:
    """An attempt is promising until it is seen in Google's queue, or takes longer than a build."""
    if attempt.probe_until or (attempt.resource and attempt.resource.condition == Condition.QUEUED):
        return LONG_AGO
    return (attempt.admitted_at or attempt.created_at) + snapshot.timings.build


def _hedges_for(snapshot: Snapshot, promising: list[AttemptRecord], free: list[Candidate]) -> list[Candidate]:
    """What may be asked for while attempts are still promising: the same thing, in zones not yet tried.

    The more zones have said no, the more are asked at once. Queues that answer promptly are asked in turn,
    since that costs only seconds, and a loser that Google has begun to build cannot be deleted.
    """
    tpu, first, wanted = snapshot.tpu, promising[0].candidate, snapshot.in_phase(Phase.WANTED)
    answers = [each.queued_at - each.created_at for each in wanted if each.queued_at]
    if first.queued and all(took <= snapshot.timings.prompt_queue for took in answers):
        return []
    refusals = len(tpu.setbacks) + len(wanted) - len(promising)
    is_second_round = any(each.candidate.rank in tpu.setbacks for each in promising)
    if is_second_round or len(promising) > ASKED_PER_REFUSAL * refusals:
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
