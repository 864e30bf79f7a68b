"""A TPU's time runs out: its ttl, after a warning, or the wait for a heartbeat."""

from datetime import datetime, timedelta

from orchestrator.db.tables.records import TpuRecord
from orchestrator.lifecycle import backstop
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, LookAgain, Wants
from orchestrator.model.resource import Condition
from tpuyard.models.fields import format_duration, parse_duration
from tpuyard.models.request import FLEX_START

LONGEST_WARNING = timedelta(minutes=30)
TIME_TO_ACT = timedelta(minutes=1)
NEAR_ITS_END = timedelta(minutes=1)  # hardware that is lost this close to its fixed end has come to that end


def warning_lead(tpu: TpuRecord) -> timedelta:
    """How long before its expiry the owner is warned."""
    return (
        min(LONGEST_WARNING, timedelta(seconds=tpu.ttl_seconds) / 2) if tpu.ttl_seconds else LONGEST_WARNING
    )


def fixed_end(snapshot: Snapshot) -> datetime | None:
    """When Google ends the TPU's hardware, if nothing can put that off."""
    live = snapshot.live
    if live and live.seen and live.seen.ends_at:
        return live.seen.ends_at
    # Once its nodes are gone, Google no longer states a run's end.
    return snapshot.tpu.expires_at if live and live.candidate.provisioning_model == FLEX_START else None


def expire(snapshot: Snapshot) -> Wants:
    """Ends a TPU once its owner has had the whole warning, in time during which they could extend it."""
    tpu, now = snapshot.tpu, snapshot.now
    if tpu.ending or not tpu.expires_at:
        return
    lead, ends_at = warning_lead(tpu), fixed_end(snapshot)
    latest = min(filter(None, [ends_at, tpu.offer_ends_at]), default=datetime.max.replace(tzinfo=now.tzinfo))
    tpu.expires_at = min(tpu.expires_at, latest)
    at_google = max(now, snapshot.google_time or now)
    if ends_at and at_google >= ends_at - (NEAR_ITS_END if _is_lost(snapshot) else timedelta(0)):
        yield from end(snapshot, Reason.EXPIRED, "Its time ran out.")
        return
    if tpu.offer_ends_at:
        if now >= (deleting_at := tpu.offer_ends_at - snapshot.timings.before_offer_ends):
            yield from end(snapshot, Reason.EXPIRED, "Its offer has come to its end.")
            return
        yield LookAgain(deleting_at)
    if snapshot.live and backstop.may_have_run_unseen(snapshot, snapshot.live):
        return  # so that nobody is invited to extend what is gone
    if snapshot.live and snapshot.live.ends_by:  # downtime is given back only until the backstop runs
        latest = min(latest, max(snapshot.live.ends_by, tpu.expires_at, now))
    if not tpu.warned:
        late = now - (tpu.expires_at - lead)
        if late < timedelta(0):
            yield LookAgain(tpu.expires_at - lead)
            return
        # If we were down when the warning was due, the owner still gets the whole of it.
        if late > min(snapshot.timings.downtime, lead / 2):
            tpu.expires_at = min(tpu.expires_at + late, latest)
        tpu.warned = True
        snapshot.take_downtime()
        yield Event("tpu.expiring", f"Expires in {format_duration(tpu.expires_at - now)}{_unless(snapshot)}.")

    if now < tpu.expires_at:
        yield LookAgain(tpu.expires_at)
    elif not snapshot.uptime.since:
        yield LookAgain(now + snapshot.timings.downtime)
    elif lost := snapshot.take_downtime():
        left = min(max(lost, TIME_TO_ACT), lead, latest - now)
        tpu.expires_at = now + left
        message = f"tpuyard was down, so it now expires in {format_duration(left)}{_unless(snapshot)}."
        yield Event("tpu.expiring", message)
    else:
        yield from end(snapshot, Reason.EXPIRED, "Its time ran out.")


def _unless(snapshot: Snapshot) -> str:
    if snapshot.tpu.expires_at == snapshot.tpu.offer_ends_at:
        return ", when its offer ends"
    return "" if fixed_end(snapshot) else ", unless it is extended"


def _is_lost(snapshot: Snapshot) -> bool:
    resource = snapshot.live and snapshot.live.resource
    return not resource or resource.condition.is_lost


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
