"""What users can do to a TPU that exists. Each holds the TPU's lock, so it never races a worker."""

from datetime import timedelta
from typing import Any

from orchestrator import idempotency, present, queries
from orchestrator.cleanup import marks
from orchestrator.cloud.values import Condition
from orchestrator.lifecycle import actions, changes, ending
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.expiry import warning_lead
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.metadata import check_metadata
from orchestrator.people import admission
from orchestrator.people.actor import Actor
from orchestrator.refusals import Conflict, Forbidden, Invalid, NotFound, validated
from orchestrator.store.tables.records import JobRecord
from orchestrator.transaction import Transaction
from orchestrator.wakeups import Lane, Wakeup
from tpuyard.models.fields import LONGEST, span
from tpuyard.models.request import TpuChange
from tpuyard.models.tpus import Accepted, JobState, StoredRequest, Tpu

MAX_OPEN_JOBS = 20


def delete(tx: Transaction, actor: Actor, ref: str, reason: Reason = Reason.REQUESTED) -> Accepted:
    s = _lock(tx, actor, ref)
    ending.end(s, reason, f"Deleted by {actor}.", actor)
    s.tpu.held, s.needs_worker = False, not s.tpu.ended_at
    tpu, job = _saved(tx, s, actor), queries.job_of(tx.connection, s.tpu.id, newest=True)
    assert job, "every TPU has a job"
    return Accepted(tpu=tpu, job=job)


def extend(tx: Transaction, actor: Actor, ref: str, by: str, key: str | None = None) -> Tpu:
    s = _lock(tx, actor, ref)
    tpu = s.tpu
    if key is not None and idempotency.used_before(tx, actor, key, {"extend": tpu.id, "by": by}, tpu.id):
        return _saved(tx, s, actor)
    _require_living(s)
    if tpu.ttl_seconds is None:
        raise Conflict(f"{tpu.name} never expires, so there is nothing to extend.")
    # An expiry that passed during our downtime must not eat the extension.
    expires_at = tpu.expires_at and max(tpu.expires_at, s.now) + span(by)
    lifetime = (
        expires_at - tpu.ready_at
        if expires_at and tpu.ready_at
        else timedelta(seconds=tpu.ttl_seconds) + span(by)
    )
    if lifetime > LONGEST:
        raise Invalid({"by": "would make the TPU live for more than ten years"})
    admission.admit_extension(tx, actor, tpu, lifetime)
    tpu.ttl_seconds, tpu.expires_at = lifetime.total_seconds(), expires_at
    if expires_at and expires_at - warning_lead(tpu) > s.now:
        tpu.warned = False
    s.record("tpu.extended", f"Extended by {by}.", actor)
    s.needs_worker = True
    return _saved(tx, s, actor)


def heartbeat(tx: Transaction, actor: Actor, ref: str) -> Tpu:
    s = _lock_living(tx, actor, ref)
    if s.tpu.heartbeat_at:  # the clock starts at ready, and an earlier heartbeat must not start it sooner
        s.tpu.heartbeat_at = s.now
    return _saved(tx, s, actor)


def act(
    tx: Transaction, actor: Actor, ref: str, action: str, arguments: dict[str, Any] | None = None
) -> Accepted:
    """Queues any of `actions.ACTIONS` but update."""
    s = _lock_living(tx, actor, ref)
    if not s.live or not s.live.seen:
        raise Conflict(f"{s.tpu.name} is {s.tpu.state}. Wait until it is ready.")
    if obstacle := actions.obstacle(action, s.live):
        raise Conflict(obstacle)
    if s.live.seen.condition == Condition.STOPPED and not s.open_jobs and not actions.ACTIONS[action].goal:
        raise Conflict(f"{s.tpu.name} is stopped. Start it first.")
    job = _queue(s, action, arguments or {})
    s.record("job.requested", f"Asked to {action.replace('-', ' ')}.", actor)
    return Accepted(tpu=_saved(tx, s, actor), job=present.job(job))


def change(tx: Transaction, actor: Actor, ref: str, fields: TpuChange) -> Accepted:
    s = _lock_living(tx, actor, ref)
    values = fields.model_dump(exclude_none=True)
    if not values:
        raise Invalid({"body": f"give at least one of {', '.join(TpuChange.model_fields)}"})
    at_google = [name for name in values if name != "protected"]
    if at_google and s.tpu.request.tensorflow_version:
        raise Conflict(actions.ACTIONS["update"].otherwise)
    request = validated(StoredRequest, s.tpu.request.model_dump() | values)
    if "metadata" in values:
        check_metadata(request)
    admission.admit_change(tx, actor, s.tpu.request, request)
    before = {name: getattr(s.tpu.request, name) for name in at_google}
    job = _queue(s, "update", {"fields": at_google, "before": before})
    changes.set_request(s, request)
    if not at_google:
        s.finish_job(job, JobState.SUCCEEDED)
    s.record("tpu.changed", f"Changed {', '.join(values)}.", actor)
    return Accepted(tpu=_saved(tx, s, actor), job=present.job(job))


def release(tx: Transaction, actor: Actor, ref: str) -> Tpu:
    actor.require_admin()
    s = _lock(tx, actor, ref)
    if s.open_attempts or not s.tpu.ended_at:
        tx.wakeups += [Wakeup("sweep_zone", Lane.WATCH, (each.address.parent,)) for each in s.open_attempts]
        marks.request(tx, s)
        ending.release(s, actor)
    return _saved(tx, s, actor)


def _lock(tx: Transaction, actor: Actor, ref: str) -> Snapshot:
    s = tx.lock(queries.tpu_id(tx.connection, ref))
    if not s:
        raise NotFound(f"There is no TPU {ref}.")
    if not actor.may_change(s.tpu.owner):
        raise Forbidden(f"{s.tpu.name} belongs to {s.tpu.owner}. Only its owner or an admin may change it.")
    return s


def _lock_living(tx: Transaction, actor: Actor, ref: str) -> Snapshot:
    s = _lock(tx, actor, ref)
    _require_living(s)
    return s


def _require_living(s: Snapshot) -> None:
    if s.tpu.ending:
        raise Conflict(f"{s.tpu.name} is {s.tpu.state}. {s.tpu.message}")


def _queue(s: Snapshot, kind: str, arguments: dict[str, Any]) -> JobRecord:
    if len(s.open_jobs) >= MAX_OPEN_JOBS:
        raise Conflict(f"{s.tpu.name} already has {MAX_OPEN_JOBS} jobs waiting.")
    job = s.add_job(kind)
    job.arguments, s.needs_worker = arguments, True
    return job


def _saved(tx: Transaction, s: Snapshot, actor: Actor) -> Tpu:
    tx.save()
    return present.tpu(s.tpu, s.open_attempts, s.now, actor)
