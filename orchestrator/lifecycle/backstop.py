"""When Google should delete an attempt's resource for us, in case we are down by then.

`tpus/backstops.py` keeps a Cloud Task at that time.
"""

from datetime import datetime, timedelta
from functools import partial

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.reads import Read, was_tried_since
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Confirm, Wants
from orchestrator.model.resource import Condition


def wanted_time(snapshot: Snapshot, attempt: AttemptRecord, grace: timedelta) -> datetime | None:
    """None if it should have no task."""
    tpu, standing = snapshot.tpu, attempt.backstop_at
    # A task deletes by name. The name of an adopted resource may be used again, and a taken one is not ours.
    name_is_ours = not attempt.adopted and (attempt.seen or not attempt.name_taken)
    if attempt.phase == Phase.CLOSED or tpu.held or not name_is_ours:
        return None
    if attempt.phase == Phase.REMOVING:
        return standing or snapshot.now + grace
    if tpu.ttl_seconds is None:
        return None
    ttl = timedelta(seconds=tpu.ttl_seconds)
    if not tpu.expires_at:
        waits_until = max(filter(None, [attempt.wait_until, tpu.wait_until, attempt.created_at]))
        latest = waits_until + snapshot.timings.build_grace + ttl
    elif tpu.warned and tpu.ready_at and tpu.expires_at <= tpu.ready_at + ttl + grace == standing:
        return standing  # downtime that is given back comes out of the grace
    else:
        latest = tpu.expires_at
    # An overdue TPU, as after a restore, gets no new task before its owner has been warned.
    return latest + grace if latest > snapshot.now else standing


def notice(snapshot: Snapshot) -> Wants:
    """Ends a TPU as expired once a task has deleted it, so that this is not taken for a preemption."""
    for attempt in snapshot.in_phase(Phase.WANTED, Phase.LIVE):
        wanted, made, possible = (
            bool(at and at <= snapshot.now)
            for at in (attempt.backstop_at, attempt.ends_by, attempt.backstop_from)
        )
        resource = attempt.resource
        is_lost = attempt.seen and (not resource or resource.condition.is_lost)
        if wanted and made:
            yield from end(snapshot, Reason.EXPIRED, "Its time ran out, and the backstop ended it.")
        elif is_lost and (wanted or made or possible):
            message = "It was gone once its backstop was due."
            yield Confirm(attempt, partial(end, snapshot, Reason.EXPIRED, message))
        elif possible and attempt.seen and (attempt.failures or may_have_run_unseen(snapshot, attempt)):
            yield Read(attempt)
        elif possible and not (resource and resource.condition == Condition.BUSY):  # it has survived
            attempt.backstop_from = None if wanted else attempt.backstop_at


def may_have_run_unseen(snapshot: Snapshot, attempt: AttemptRecord) -> bool:
    """Whether a task's time has come since we last tried to read the attempt."""
    since = attempt.backstop_from
    return since is not None and since <= snapshot.now and not was_tried_since(attempt, since)
