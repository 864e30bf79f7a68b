"""Asking for a TPU: the one way in, for the form, the API and hooks alike."""

from datetime import timedelta
from typing import Any

from orchestrator.accounts import ssh_keys
from orchestrator.backends import kinds
from orchestrator.backends.hosts.metadata import check_metadata
from orchestrator.db.tables.columns import as_stored
from orchestrator.db.tables.records import TpuRecord
from orchestrator.db.tables.runs import RunKind, RunRecord
from orchestrator.lifecycle import commitment, switching
from orchestrator.lifecycle.create import max_wait
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import budgets, defaults
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Candidate
from orchestrator.model.errors import Conflict, Forbidden, Invalid, validated
from orchestrator.model.receivers import objection_to_url
from orchestrator.placement import hedging
from orchestrator.placement.candidates import Choices, expand
from orchestrator.placement.turns import Turns, explain
from orchestrator.placement.variants import variants_of
from orchestrator.tpus import contact, idempotency, present, queries
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Accepted, StoredRequest
from tpuyard.text import moment


def submit(
    tx: UnitOfWork, actor: Actor, fields: dict[str, Any], key: str | None = None, run: RunRecord | None = None
) -> Accepted:
    """Checks and stores a request, and enqueues its provision job.

    Its `command` becomes a run, unless the caller has made that `run` and stores it afterwards.
    Without a key, a refusal has written nothing.
    """
    tpu_id = tx.new_id("tpu")
    if key is not None and (first := idempotency.used_before(tx, actor, key, fields, tpu_id)):
        return _earlier_answer(tx, actor, first)
    request, room = complete(tx, fields), Room(tx.connection, tx.now)
    tpu = new_record(tx, tpu_id, actor.name, request, choices_of(tx, actor, request, room).candidates)
    contact.check(tx, actor.name, request)
    if request.command and not run:
        run = contact.new_run(tx.new_id("run"), actor.name, RunKind.BOUND, request, tx.now)
    tpu.contact, tpu.run_id = contact.choose(tx, request, run), run.id if run else None
    if not request.tensorflow_version:  # a TPU Node has no hosts
        tpu.login = ssh_keys.login_of(tx.connection, actor.name)
    admit(tx, tpu, room)
    snapshot = store(tx, tpu)
    if run:
        run.tpu_id, run.message = tpu.id, tpu.message
        tx.changes.save([run] if run.kind == RunKind.BOUND else [])
    job = snapshot.add_job("provision")
    ends = _early_ends(tpu)
    tx.record(snapshot, "tpu.requested", " ".join([f"Asked for {_in_words(request)}.", *ends]), actor)
    tx.enqueue(snapshot)
    warnings = [*ends, *filter(None, [budgets.warning(tx, room, tpu.owner), _undeliverable(tx, request)])]
    return Accepted(tpu=present.tpu(tpu, [], tx.now, actor), job=present.job(job), warnings=warnings)


def complete(tx: UnitOfWork, fields: dict[str, Any]) -> TpuRequest:
    """Checks a request, and fills in every default that could change later."""
    request = validated(TpuRequest, defaults.fill(tx.connection, fields))
    check_metadata(request, tx.settings.host_address)
    switching.check_times(request, tx.now)
    request.project = request.project or tx.settings.project
    if not request.tensorflow_version:
        request.runtime_version = request.runtime_version or kinds.default_runtime(request)
    return request


def choices_of(tx: UnitOfWork, actor: Actor, request: TpuRequest, room: Room) -> Choices:
    """The candidates of a complete request, and what was left out."""
    variants = variants_of(request)
    for variant in variants:
        try:
            tx.context.backends[kinds.api_for(variant.request)].validate(variant.request)
        except Invalid as invalid:
            raise invalid.under(variant.path) from None
    choices = expand(tx, actor, variants, room)
    switching.check_hardware(request, choices.candidates)
    return choices


def new_record(
    tx: UnitOfWork, tpu_id: str, owner: str, request: TpuRequest, candidates: list[Candidate]
) -> TpuRecord:
    return TpuRecord(
        id=tpu_id,
        name=request.name,
        owner=owner,
        project=request.project or tx.settings.project,
        request=as_stored(StoredRequest, vars(request)),
        candidates=tuple(candidates),
        most_attempts=hedging.most_attempts(tx, request, len(candidates)),
        created_at=tx.now,
        ttl_seconds=None if request.ttl == NEVER else parse_duration(request.ttl).total_seconds(),
    )


def admit(tx: UnitOfWork, tpu: TpuRecord, room: Room) -> None:
    """Admits a new TPU under the budget and the limits on chips, refuses it, or has it wait for chips."""
    tpu.terms, tpu.budgeted_hourly = room.terms, commitment.dearest(tpu, tpu.candidates)
    budgets.admit(tx, room, tpu.owner, "This TPU", tpu.budgeted_hourly, commitment.hours_left(tpu, tx.now))
    if any(room.limits_on(tpu.owner, candidate.pool) for candidate in tpu.candidates):
        room.lock()
    may_wait, turns = tpu.request.on_limit == "wait", Turns(tx, room)
    first = [candidate for candidate in tpu.candidates if not candidate.after_seconds] or tpu.candidates
    blocked = turns.admit(tpu, first, in_turn=may_wait)
    possible = [limit.wait(chips) for limit, chips in blocked.items() if chips <= limit.max_chips]
    if blocked and not (may_wait and possible):
        hint = " To wait for room, set on_limit to wait (--on-limit wait)." if possible else ""
        raise Forbidden(explain(room, *next(iter(blocked.items()))) + hint)
    turns.join(tpu, possible)


def store(tx: UnitOfWork, tpu: TpuRecord) -> Snapshot:
    if snapshot := tx.add(tpu):
        return snapshot
    raise Conflict(f"A TPU named {tpu.name} has not ended yet. Choose another name, or delete it first.")


def _in_words(request: TpuRequest) -> str:
    others = len(request.alternatives)
    return f"a {request.accelerator_type} in {', '.join(request.zones)}" + (
        f", or {others} other{'s' * (others > 1)}" if others else ""
    )


def _early_ends(tpu: TpuRecord) -> list[str]:
    """A sentence on each offer that may end before the TPU's ttl does."""
    ends = {each.offer: each.until for each in tpu.candidates if each.until}
    longest = tpu.ttl_seconds and max_wait(tpu.request) + timedelta(seconds=tpu.ttl_seconds)
    return [
        f"On the offer {offer} it expires by {moment(until)}, when that ends."
        for offer, until in ends.items()
        if not longest or until < tpu.created_at + longest
    ]


def _undeliverable(tx: UnitOfWork, request: TpuRequest) -> str | None:
    why = request.callback_url and objection_to_url(request.callback_url, tx.settings.callback_allow)
    return f"The callback URL will get nothing, since {why}." if why else None


def _earlier_answer(tx: UnitOfWork, actor: Actor, tpu_id: str) -> Accepted:
    job = queries.job_of(tx.connection, tpu_id, newest=False)
    if not job:
        raise Conflict("The TPU that this Idempotency-Key made ended long ago. Use a new key.")
    return Accepted(tpu=queries.tpu(tx.connection, actor, tpu_id, tx.now), job=job)
