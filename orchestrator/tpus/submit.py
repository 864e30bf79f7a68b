"""Asking for a TPU: the one way in, for the form, the API and hooks alike."""

from typing import Any

from orchestrator.backends.hosts.metadata import check_metadata
from orchestrator.backends.places import unsuitable_zones
from orchestrator.db.tables.columns import as_stored
from orchestrator.db.tables.records import TpuRecord
from orchestrator.lifecycle.attention import chips_to_admit
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import admission, coverage, defaults
from orchestrator.model import hardware
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import TPU_API, Candidate
from orchestrator.model.errors import Conflict, Invalid, validated
from orchestrator.placement import zones
from orchestrator.placement.candidates import expand
from orchestrator.tpus import idempotency, present, queries
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Accepted, StoredRequest


def submit(tx: UnitOfWork, actor: Actor, fields: dict[str, Any], key: str | None = None) -> Accepted:
    """Checks and stores a request, and enqueues its provision job.

    Without a key, a refusal has written nothing.
    """
    tpu_id = tx.new_id("tpu")
    if key is not None and (first := idempotency.used_before(tx, actor, key, fields, tpu_id)):
        return _earlier_answer(tx, actor, first)
    request = complete(tx, fields)
    offers = coverage.everything(tx.connection)
    candidates = expand(request, offers)
    admission.admit(tx, actor, request, chips_to_admit(request, candidates), offers)
    _check_zones(tx, request)

    snapshot = store_tpu(tx, tpu_id, actor.name, request, candidates)
    coverage.claim(tx, snapshot.tpu, offers)
    job = snapshot.add_job("provision")
    tx.record(
        snapshot,
        "tpu.requested",
        f"Asked for a {request.accelerator_type} in {', '.join(request.zones)}.",
        actor,
    )
    tx.enqueue(snapshot)
    return Accepted(tpu=present.tpu(snapshot.tpu, [], tx.now, actor), job=present.job(job))


def complete(tx: UnitOfWork, fields: dict[str, Any]) -> TpuRequest:
    """Checks a request, and fills in every default that could change later."""
    request = validated(TpuRequest, defaults.fill(tx.connection, fields))
    tx.context.backends[TPU_API].validate(request)
    check_metadata(request)
    request.project = request.project or tx.settings.project
    if not request.tensorflow_version:
        request.runtime_version = request.runtime_version or hardware.default_runtime(
            request.accelerator_type
        )
    return request


def store_tpu(
    tx: UnitOfWork, tpu_id: str, owner: str, request: TpuRequest, candidates: tuple[Candidate, ...]
) -> Snapshot:
    tpu = TpuRecord(
        id=tpu_id,
        name=request.name,
        owner=owner,
        project=request.project or tx.settings.project,
        request=as_stored(StoredRequest, vars(request)),
        candidates=candidates,
        created_at=tx.now,
        chips_held=0,
        ttl_seconds=None if request.ttl == NEVER else parse_duration(request.ttl).total_seconds(),
    )
    if snapshot := tx.add(tpu):
        return snapshot
    raise Conflict(f"A TPU named {request.name} has not ended yet. Choose another name, or delete it first.")


def _check_zones(tx: UnitOfWork, request: TpuRequest) -> None:
    if unknown := zones.unknown(tx.connection, request.project or "", request.zones):
        raise Invalid({"zones": next(iter(unknown.values()))})
    unsuitable = unsuitable_zones(request)
    if len(unsuitable) == len(request.zones):
        raise Invalid({"zones": f"none can be used: {' '.join(dict.fromkeys(unsuitable.values()))}"})


def _earlier_answer(tx: UnitOfWork, actor: Actor, tpu_id: str) -> Accepted:
    job = queries.job_of(tx.connection, tpu_id, newest=False)
    if not job:
        raise Conflict("The TPU that this Idempotency-Key made ended long ago. Use a new key.")
    return Accepted(tpu=queries.tpu(tx.connection, actor, tpu_id, tx.now), job=job)
