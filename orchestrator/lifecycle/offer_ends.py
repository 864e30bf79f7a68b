"""An offer's end bounds the TPUs on it, and the search for more."""

from datetime import datetime, timedelta

from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle import attempts, meter, setbacks
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain, Wants

ENDED = "Its offer has ended."


def bound(snapshot: Snapshot) -> datetime | None:
    """The latest that the TPU can expire: on its hardware, or else on any that it may get."""
    live = snapshot.live
    if live:
        return live.candidate.until
    ends = [each.until for each in snapshot.tpu.candidates]
    return None if None in ends else max(filter(None, ends))


def follow(snapshot: Snapshot) -> Wants:
    tpu = snapshot.tpu
    for attempt in snapshot.open_attempts:
        yield from meter.leave_ended_offer(snapshot, attempt)
    if not tpu.ending:
        _bound_expiry(snapshot)
    if snapshot.seeking:
        yield from _stop_asking(snapshot)


def _bound_expiry(snapshot: Snapshot) -> None:
    """If the bound moves later, the TPU gets back what it had lost of its ttl."""
    tpu, latest = snapshot.tpu, bound(snapshot)
    if tpu.ready_at and latest != tpu.offer_ends_at and tpu.expires_at == tpu.offer_ends_at:
        tpu.expires_at = tpu.ready_at + timedelta(seconds=tpu.ttl_seconds) if tpu.ttl_seconds else None
        tpu.warned = False
    tpu.offer_ends_at = latest
    if tpu.ready_at and latest:
        tpu.expires_at = min(tpu.expires_at or latest, latest)


def _stop_asking(snapshot: Snapshot) -> Wants:
    """A request for a grant never turns into one that bills because it waited too long."""
    soon = snapshot.now + snapshot.timings.before_offer_ends
    for attempt in snapshot.in_phase(Phase.WANTED):
        if attempt.candidate.until and attempt.candidate.until <= soon:
            yield from attempts.give_up(snapshot, attempt, "offer_ended", ENDED)
    for candidate in snapshot.tpu.candidates:
        if candidate.until and soon < candidate.until:
            yield LookAgain(candidate.until - snapshot.timings.before_offer_ends)
        elif candidate.until and not setbacks.is_ruled_out(snapshot, candidate):
            setbacks.rule_out(snapshot, [candidate], ENDED)
