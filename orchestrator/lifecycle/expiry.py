"""A TPU's time runs out: its ttl, after a warning, or the wait for a heartbeat."""

from datetime import timedelta

from orchestrator.db.tables.records import TpuRecord
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, LookAgain, Wants
from orchestrator.model.resource import Condition
from tpuyard.models.fields import format_duration, parse_duration

LONGEST_WARNING = timedelta(minutes=30)
TIME_TO_ACT = timedelta(minutes=1)


def warning_lead(tpu: TpuRecord) -> timedelta:
    """How long before its expiry the owner is warned."""
    return min(LONGEST_WARNING, timedelta(seconds=tpu.ttl_seconds or 0) / 2)


def expire(snapshot: Snapshot) -> Wants:
    """Ends a TPU once its owner has had the whole warning, in time during which they could extend it."""
    tpu, now = snapshot.tpu, snapshot.now
    if tpu.ending or not tpu.expires_at:
        return
    lead = warning_lead(tpu)
    if not tpu.warned:
        late = now - (tpu.expires_at - lead)
        if late < timedelta(0):
            yield LookAgain(tpu.expires_at - lead)
            return
        if late > min(
            snapshot.timings.downtime, lead / 2
        ):  # we were down, and the owner keeps the whole warning
            tpu.expires_at += late
        tpu.warned = True
        snapshot.take_downtime()
        yield Event(
            "tpu.expiring", f"Expires in {format_duration(tpu.expires_at - now)}, unless it is extended."
        )

    if now < tpu.expires_at:
        yield LookAgain(tpu.expires_at)
    elif not snapshot.uptime.since:
        yield LookAgain(now + snapshot.timings.downtime)
    elif lost := snapshot.take_downtime():
        left = min(max(lost, TIME_TO_ACT), lead)
        tpu.expires_at = now + left
        message = f"tpuyard was down, so it now expires in {format_duration(left)}, unless it is extended."
        yield Event("tpu.expiring", message)
    else:
        yield from end(snapshot, Reason.EXPIRED, "Its time ran out.")


def abandon(snapshot: Snapshot) -> Wants:
    """Ends a ready TPU that has had no heartbeat for its timeout, in which we were up to hear one."""
    tpu, timeout = snapshot.tpu, snapshot.tpu.request.heartbeat_timeout
    if tpu.ending or not timeout:
        return
    live = snapshot.live
    if not (live and live.seen and live.seen.condition == Condition.READY):
        tpu.heartbeat_at = None
        return
    tpu.heartbeat_at = tpu.heartbeat_at or snapshot.now
    deadline = max(tpu.heartbeat_at, snapshot.uptime.since or snapshot.now) + parse_duration(timeout)
    if snapshot.now < deadline:
        yield LookAgain(deadline)
    else:
        yield from end(snapshot, Reason.ABANDONED, f"No heartbeat came for {timeout}.")
