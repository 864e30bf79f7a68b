"""What users can do to a TPU that exists. Each holds the TPU's lock, so it never races a worker."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from orchestrator.accounts import ssh_keys
from orchestrator.backends import kinds
from orchestrator.backends.hosts.metadata import check_metadata
from orchestrator.db.database import insert_if_new
from orchestrator.db.references import tpu_id
from orchestrator.db.tables.marks import marks
from orchestrator.db.tables.records import AttemptRecord, JobRecord
from orchestrator.lifecycle import actions, backstop, commitment, ending, offer_ends, switching, updates
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.expiry import fixed_end, warning_lead
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import admission, budgets
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable, validated
from orchestrator.model.runs import Contact
from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.placement import terms
from orchestrator.tpus import backstop_intents, handover, idempotency, present, queries
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import LONGEST, parse_duration
from tpuyard.models.request import FLEX_START, REMOVABLE, TpuChange
from tpuyard.models.tpus import Accepted, JobState, StoredRequest, Tpu
from tpuyard.text import moment

MAX_OPEN_JOBS = 20
AT_GOOGLE = ("labels", "metadata", "tags", "description")
BACKSTOP_NEAR = timedelta(hours=1)  # too near to trust a worker to move it in time
UNMARKED = "A restore of an earlier backup would not know that it was released."


def delete(tx: UnitOfWork, actor: Actor, ref: str, reason: Reason = Reason.REQUESTED) -> Accepted:
    snapshot = _lock(tx, actor, ref)
    tx.apply(snapshot, ending.end(snapshot, reason, f"Deletion asked for by {actor}.", actor))
    snapshot.tpu.held = False
    if not snapshot.tpu.ended_at:
        tx.enqueue(snapshot)
    tpu, job = _saved(tx, snapshot, actor), queries.job_of(tx.connection, snapshot.tpu.id, newest=True)
    assert job, "every TPU has a job"
    return Accepted(tpu=tpu, job=job)


def extend(tx: UnitOfWork, actor: Actor, ref: str, by: str, key: str | None = None) -> Tpu:
    snapshot = _lock(tx, actor, ref)
    tpu = snapshot.tpu
    if key is not None and idempotency.used_before(tx, actor, key, {"extend": tpu.id, "by": by}, tpu.id):
        return _saved(tx, snapshot, actor)
    _require_living(snapshot)
    more = parse_duration(by)
    if tpu.stay and tpu.stay.until:  # it ends with its stay, or at its expiry if that is sooner
        until = max(min(tpu.stay.until, tpu.expires_at or tpu.stay.until), snapshot.now) + more
        if tpu.expires_at and tpu.expires_at < until:
            lengthen(tx, actor, snapshot, until - max(tpu.expires_at, snapshot.now))
        tpu.stay = replace(tpu.stay, until=max(until, tpu.stay.until))
    else:
        lengthen(tx, actor, snapshot, more)
    backstop_intents.require_none(tx, snapshot, before=tx.now + BACKSTOP_NEAR)
    tx.record(snapshot, "tpu.extended", f"Extended by {by}.", actor)
    tx.enqueue(snapshot)
    return _saved(tx, snapshot, actor)


def lengthen(tx: UnitOfWork, actor: Actor, snapshot: Snapshot, more: timedelta) -> None:
    """Puts off the TPU's expiry, if every limit allows that. After a refusal it stands as it was."""
    tpu = snapshot.tpu
    if tpu.ttl_seconds is None:
        raise Conflict(f"{tpu.name} never expires, so there is nothing to extend.")
    if (end := fixed_end(snapshot)) and max(tpu.expires_at or end, snapshot.now) + more > end:
        raise Conflict(f"{tpu.name} cannot be extended past {moment(end)}, when Google ends its run.")
    if not snapshot.live and any(each.provisioning_model == FLEX_START for each in tpu.candidates):
        raise Conflict(f"{tpu.name} asks for flex-start, whose run cannot be extended.")
    if snapshot.live and backstop.may_have_run_unseen(snapshot, snapshot.live):
        raise Unavailable(f"The backstop may have deleted {tpu.name}. tpuyard is about to look: try again.")
    room = Room(tx.connection, tx.now)
    if tpu.terms != room.terms:
        tx.apply(snapshot, [*terms.bring_up_to_date(snapshot, room), *offer_ends.follow(snapshot)])
        tx.enqueue(snapshot)
    # An expiry that passed during our downtime must not eat the extension.
    expires_at = tpu.expires_at and max(tpu.expires_at, snapshot.now) + more
    if expires_at and tpu.ready_at:
        lifetime = expires_at - tpu.ready_at
    else:
        lifetime = timedelta(seconds=tpu.ttl_seconds) + more
    if lifetime > LONGEST:
        raise Invalid({"by": "would make the TPU live for more than ten years"})
    admission.admit_extension(tx, actor, tpu, lifetime)
    if (latest := offer_ends.bound(snapshot)) and latest < (tpu.ready_at or tx.now) + lifetime:
        raise Forbidden(f"{tpu.name} cannot be extended past {moment(latest)}, when its offer ends.")
    budgets.admit(tx, room, tpu.owner, "The extension", commitment.hourly(snapshot), more / commitment.HOUR)
    if expires_at:
        backstop_intents.require_none(tx, snapshot, before=min(expires_at, tx.now + BACKSTOP_NEAR))
    tpu.ttl_seconds, tpu.expires_at = lifetime.total_seconds(), expires_at
    if expires_at and expires_at - warning_lead(tpu) > snapshot.now:
        tpu.warned = False


def heartbeat(tx: UnitOfWork, actor: Actor, ref: str) -> Tpu:
    snapshot = _lock_living(tx, actor, ref)
    # The timeout starts when the TPU is ready, and an earlier heartbeat must not start it sooner.
    if snapshot.tpu.heartbeat_at:
        snapshot.tpu.heartbeat_at = snapshot.now
    return _saved(tx, snapshot, actor)


def act(
    tx: UnitOfWork, actor: Actor, ref: str, action: str, arguments: dict[str, Any] | None = None
) -> Accepted:
    """Queues any of `actions.ACTIONS` but update."""
    snapshot = _lock(tx, actor, ref)
    if obstacle := actions.obstacle(action, snapshot.tpu, snapshot.live):
        raise Conflict(obstacle)
    job = _enqueue_job(tx, snapshot, action, arguments or {})
    tx.record(snapshot, "job.requested", f"Asked to {action.replace('-', ' ')}.", actor)
    return Accepted(tpu=_saved(tx, snapshot, actor), job=present.job(job))


def change(tx: UnitOfWork, actor: Actor, ref: str, fields: TpuChange) -> Accepted:
    snapshot = _lock_living(tx, actor, ref)
    tpu, given = snapshot.tpu, fields.model_dump(exclude_unset=True)
    values = {name: value for name, value in given.items() if value is not None or name in REMOVABLE}
    if not values:
        raise Invalid({"body": f"give at least one of {', '.join(TpuChange.model_fields)}"})
    has_agent = tpu.contact != Contact.NONE or tpu.request.command or tpu.request.idle_timeout
    needs_agent = fields.idle_timeout and not has_agent  # which comes in the metadata
    at_google = [name for name in AT_GOOGLE if name in values or (needs_agent and name == "metadata")]
    kind = snapshot.live.kind if snapshot.live else kinds.kind_for(tpu.candidates[0], tpu.request)
    obstacle = kinds.obstacle("update", kind)
    if at_google and obstacle:
        raise Conflict(obstacle)
    request = validated(StoredRequest, tpu.request.model_dump() | values)
    if "metadata" in at_google:
        check_metadata(request, tx.settings.host_address)
    if values.keys() & {"on_idle", "stop_at", "start_at", "timezone"}:
        switching.check_times(request, tx.now)
        switching.check_hardware(request, [snapshot.live.candidate] if snapshot.live else tpu.candidates)
    if values.keys() & {"stop_at", "start_at", "timezone"}:
        tpu.next_switch = None
    if values.keys() & {"on_idle", "idle_timeout"}:
        tpu.idle_warned_at = None
    moved = fields.owner and handover.move(tx, actor, snapshot, fields.owner)
    new_keys = bool(moved and tpu.login)
    if new_keys:
        tpu.login = None if obstacle else ssh_keys.login_of(tx.connection, tpu.owner)
    if moved and not obstacle:  # one of our labels names the owner, and the metadata has their keys
        at_google = list(dict.fromkeys([*at_google, "labels", *["metadata"] * new_keys]))
    admission.admit_change(tx, actor, snapshot.tpu.request, request)
    before = {name: getattr(snapshot.tpu.request, name) for name in at_google}
    job = _enqueue_job(tx, snapshot, "update", {"fields": at_google, "before": before, "new_keys": new_keys})
    tx.apply(snapshot, updates.set_request(snapshot, request))
    if not at_google:
        snapshot.finish_job(job, JobState.SUCCEEDED)
    caveat = " Its hosts report idleness from their next boot on." if needs_agent else ""
    tx.record(snapshot, "tpu.changed", f"Changed {', '.join(values)}.{caveat}", actor)
    return Accepted(tpu=_saved(tx, snapshot, actor), job=present.job(job))


def release(tx: UnitOfWork, actor: Actor, ref: str) -> Tpu:
    actor.require_admin()
    snapshot = _lock(tx, actor, ref)
    if snapshot.open_attempts or not snapshot.tpu.ended_at:
        backstop_intents.require_none(tx, snapshot)
        for attempt in snapshot.open_attempts:
            _ask_for_mark(tx, snapshot, attempt)
            zone_id = kinds.zone_path(attempt.api, attempt.project, attempt.zone)
            tx.wake(Wakeup("sweep_zone", Queue.WATCH, (zone_id,)))
        tx.apply(snapshot, ending.release(snapshot, actor))
    return _saved(tx, snapshot, actor)


def _ask_for_mark(tx: UnitOfWork, snapshot: Snapshot, attempt: AttemptRecord) -> None:
    """Has `reconcile.marks` label the attempt's nodes as released."""
    if obstacle := kinds.obstacle("update", attempt.kind):
        tx.record(snapshot, "attempt.not_marked", f"{attempt.name} cannot be labelled. {obstacle} {UNMARKED}")
        return
    born_at = attempt.seen.created_at if attempt.seen else None
    row = {"id": attempt.id, "due_at": tx.now + tx.settings.timings.wakeup_retry, "born_at": born_at}
    insert_if_new(tx.connection, marks, row)
    tx.wake(Wakeup("mark_released", Queue.WATCH, (attempt.id,)))


def _lock(tx: UnitOfWork, actor: Actor, ref: str) -> Snapshot:
    snapshot = tx.lock(tpu_id(tx.connection, ref))
    if not snapshot:
        raise NotFound(f"There is no TPU {ref}.")
    if not actor.may_change(snapshot.tpu.owner):
        raise Forbidden(
            f"{snapshot.tpu.name} belongs to {snapshot.tpu.owner}. Only its owner or an admin may change it."
        )
    return snapshot


def _lock_living(tx: UnitOfWork, actor: Actor, ref: str) -> Snapshot:
    snapshot = _lock(tx, actor, ref)
    _require_living(snapshot)
    return snapshot


def _require_living(snapshot: Snapshot) -> None:
    if snapshot.tpu.ending:
        raise Conflict(f"{snapshot.tpu.name} is {snapshot.tpu.state}. {snapshot.tpu.message}")


def _enqueue_job(tx: UnitOfWork, snapshot: Snapshot, kind: str, arguments: dict[str, Any]) -> JobRecord:
    if len(snapshot.open_jobs) >= MAX_OPEN_JOBS:
        raise Conflict(f"{snapshot.tpu.name} already has {MAX_OPEN_JOBS} jobs waiting.")
    job = snapshot.add_job(kind)
    job.arguments = arguments
    tx.enqueue(snapshot)
    return job


def _saved(tx: UnitOfWork, snapshot: Snapshot, actor: Actor) -> Tpu:
    tx.flush()
    return present.tpu(snapshot.tpu, snapshot.open_attempts, snapshot.now, actor)
