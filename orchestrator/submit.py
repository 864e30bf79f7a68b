"""The one way in, for the form, the API and hooks alike."""

from typing import Any

from orchestrator import hardware, idempotency, present, queries
from orchestrator.clock import new_id
from orchestrator.cloud.specs import check_extras, unsuitable_zones
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.status import chips_per_attempt, describe, widest_race
from orchestrator.metadata import check_metadata
from orchestrator.people import admission, coverage, defaults
from orchestrator.people.actor import Actor
from orchestrator.placement import zones
from orchestrator.refusals import Conflict, Invalid, validated
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.columns import as_stored
from orchestrator.store.tables.core import tpus
from orchestrator.store.tables.records import TpuRecord
from orchestrator.transaction import Transaction
from tpuyard.models.fields import NEVER, span
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Accepted, StoredRequest


def submit(tx: Transaction, actor: Actor, fields: dict[str, Any], key: str | None = None) -> Accepted:
    """Stores a request with its provision job. Without a key, a refusal has written nothing."""
    tpu_id = new_id("tpu", tx.now, tx.yard.random)
    if key is not None and (first := idempotency.used_before(tx, actor, key, fields, tpu_id)):
        return _earlier_answer(tx, actor, first)
    request = complete(tx, fields)
    prices = admission.admit(tx, actor, request, chips_per_attempt(request) * widest_race(request))
    _check_zones(tx, request)
    s = store_tpu(tx, tpu_id, actor.name, request, prices)
    job = s.add_job("provision")
    s.record("tpu.requested", f"Asked for a {request.accelerator_type} in {', '.join(request.zones)}.", actor)
    return Accepted(tpu=present.tpu(s.tpu, [], tx.now, actor), job=present.job(job))


def complete(tx: Transaction, fields: dict[str, Any]) -> TpuRequest:
    """Checks a request, and fills in every default that could change later."""
    request = validated(TpuRequest, defaults.fill(tx.connection, fields))
    if request.node:
        check_extras(request)
    check_metadata(request)
    request.project = request.project or tx.settings.project
    if not request.tensorflow_version:
        request.runtime_version = request.runtime_version or hardware.default_runtime(
            request.accelerator_type
        )
    return request


def store_tpu(
    tx: Transaction, tpu_id: str, owner: str, request: TpuRequest, prices: dict[str, float | None]
) -> Snapshot:
    tpu = TpuRecord(
        id=tpu_id,
        name=request.name,
        owner=owner,
        project=request.project or tx.settings.project,
        request=as_stored(StoredRequest, vars(request)),
        prices=prices,
        created_at=tx.now,
        chips_held=0,
        ttl_seconds=None if request.ttl == NEVER else span(request.ttl).total_seconds(),
        due_at=tx.now + tx.settings.poll_interval,
    )
    s = tx.snapshot_of(tpu)
    describe(s)
    if not insert_if_new(tx.connection, tpus, vars(tpu)):
        raise Conflict(
            f"A TPU named {request.name} has not ended yet. Choose another name, or delete it first."
        )
    tx.changes.remember([tpu])
    tx.include(s)
    coverage.claim(tx, tpu)
    s.needs_worker = True
    return s


def _check_zones(tx: Transaction, request: TpuRequest) -> None:
    if unknown := zones.unknown(tx.connection, request.project or "", request.zones):
        raise Invalid({"zones": next(iter(unknown.values()))})
    unsuitable = unsuitable_zones(request)
    if len(unsuitable) == len(request.zones):
        raise Invalid({"zones": f"none can be used: {' '.join(dict.fromkeys(unsuitable.values()))}"})


def _earlier_answer(tx: Transaction, actor: Actor, tpu_id: str) -> Accepted:
    job = queries.job_of(tx.connection, tpu_id, newest=False)
    if not job:
        raise Conflict("The TPU that this Idempotency-Key made ended long ago. Use a new key.")
    return Accepted(tpu=queries.tpu(tx.connection, actor, tpu_id, tx.now), job=job)
