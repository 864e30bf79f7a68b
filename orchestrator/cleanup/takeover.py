"""A TPU for a resource that exists already, with a request that says what the resource is."""

import re
from typing import Any

from pydantic import ValidationError

from orchestrator.cleanup.ownership import Found
from orchestrator.clock import new_id
from orchestrator.cloud.values import Kind
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.people import coverage
from orchestrator.refusals import Conflict, validated
from orchestrator.store.tables.people import claims
from orchestrator.submit import store_tpu
from orchestrator.transaction import Transaction
from tpuyard.models.request import TpuRequest

UNKNOWN = "unknown"


def new_tpu(tx: Transaction, found: Found, details: dict[str, Any], owner: str, ttl: str) -> Snapshot:
    address, resource = found
    name = re.sub("^(?![a-z])", "tpu-", re.sub("[^a-z0-9-]", "-", address.name.lower()))[:40]
    basics = {
        "name": name,
        "accelerator_type": UNKNOWN,
        "zones": [address.zone],
        "ttl": ttl,
        "project": address.project,
        "queued": address.kind == Kind.QUEUED,
        "provisioning_model": resource.provisioning_model,
    }
    more = {"accelerator_type": resource.accelerator_type, "slices": len(address.node_names)} | details
    request = validated(TpuRequest, _with_what_fits(basics, more))
    prices = _prices(tx, request)
    tpu_id = new_id("tpu", tx.now, tx.yard.random)
    try:
        return store_tpu(tx, tpu_id, owner, request, prices)
    except Conflict:
        request.name = f"{name[:31]}-{tpu_id[-8:]}"
        return store_tpu(tx, tpu_id, owner, request, prices)


def learn_type(tx: Transaction, s: Snapshot) -> None:
    """Google may name the type of an adopted resource only later, such as once its nodes exist."""
    tpu, live = s.tpu, s.live
    if tpu.request.accelerator_type != UNKNOWN or not (live and live.seen and live.seen.accelerator_type):
        return
    tpu.request = tpu.request.model_copy(update={"accelerator_type": live.seen.accelerator_type})
    tpu.prices = _prices(tx, tpu.request)
    live.price = tpu.prices[live.zone]
    tx.connection.execute(claims.delete().filter_by(tpu_id=tpu.id))
    coverage.claim(tx, tpu)


def _prices(tx: Transaction, request: TpuRequest) -> dict[str, float | None]:
    return coverage.prices(coverage.deciding(coverage.everything(tx.connection), request), request)


def _with_what_fits(fields: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Google allows more than a request does, such as labels in other scripts, and our own."""

    def fits(field: str, value: object) -> bool:
        try:
            return bool(TpuRequest.model_validate(fields | {field: value}))
        except ValidationError:
            return False

    for field, value in more.items():
        if isinstance(value, dict):
            value = {key: entry for key, entry in value.items() if fits(field, {key: entry})}
        if fits(field, value):
            fields = fields | {field: value}
    return fields
