"""Warning the owner of a TPU whose heartbeats have stopped, before `expiry.abandon` ends it."""

from orchestrator.lifecycle.expiry import LONGEST_WARNING
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, LookAgain, Wants
from tpuyard.models.fields import format_duration, parse_duration


def warn(snapshot: Snapshot) -> Wants:
    tpu, now = snapshot.tpu, snapshot.now
    if tpu.ending or not tpu.heartbeat_at or not tpu.request.heartbeat_timeout:
        return
    if tpu.silence_warned_at and tpu.silence_warned_at >= tpu.heartbeat_at:
        return
    timeout = parse_duration(tpu.request.heartbeat_timeout)
    deadline = max(tpu.heartbeat_at, snapshot.uptime.since or now) + timeout
    if now < (warn_at := deadline - min(LONGEST_WARNING, timeout / 4)):
        yield LookAgain(warn_at)
    else:
        tpu.silence_warned_at = now
        left = format_duration(deadline - now)
        yield Event(
            "tpu.will_delete", f"Its heartbeats have stopped. It is deleted in {left}, unless one comes."
        )
