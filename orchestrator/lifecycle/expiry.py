"""A TPU's time runs out: its ttl, after a warning, or the wait for a heartbeat."""

from datetime import timedelta

from orchestrator.cloud.values import Condition
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import TpuRecord
from tpuyard.models.fields import span, spell

LONGEST_WARNING = timedelta(minutes=30)
TIME_TO_ACT = timedelta(minutes=1)


def warning_lead(tpu: TpuRecord) -> timedelta:
    return min(LONGEST_WARNING, timedelta(seconds=tpu.ttl_seconds or 0) / 2)


def expire(s: Snapshot) -> None:
    """Ends a TPU once its owner has had the whole warning, in time during which they could extend it."""
    tpu = s.tpu
    if tpu.ending or not tpu.expires_at:
        return
    lead = warning_lead(tpu)
    if not tpu.warned:
        if not s.reached(tpu.expires_at - lead):
            return
        late = s.now - (tpu.expires_at - lead)
        if late > min(s.settings.downtime, lead / 2):  # we were down, and the owner keeps the whole warning
            tpu.expires_at += late
        tpu.warned = True
        s.take_downtime()
        s.record("tpu.expiring", f"Expires in {spell(tpu.expires_at - s.now)}, unless it is extended.")
    if not s.reached(tpu.expires_at):
        return
    if not s.uptime.is_up:
        s.reached(s.now + s.settings.downtime)
    elif lost := s.take_downtime():
        left = min(max(lost, TIME_TO_ACT), lead)
        tpu.expires_at = s.now + left
        s.record(
            "tpu.expiring", f"tpuyard was down, so it now expires in {spell(left)}, unless it is extended."
        )
    else:
        end(s, Reason.EXPIRED, "Its time ran out.")


def abandon(s: Snapshot) -> None:
    tpu, timeout = s.tpu, s.tpu.request.heartbeat_timeout
    if tpu.ending or not timeout:
        return
    if not (s.live and s.live.seen and s.live.seen.condition == Condition.READY):
        tpu.heartbeat_at = None
        return
    tpu.heartbeat_at = tpu.heartbeat_at or s.now
    if s.reached(max(tpu.heartbeat_at, s.uptime.since) + span(timeout)):
        end(s, Reason.ABANDONED, f"No heartbeat came for {timeout}.")
