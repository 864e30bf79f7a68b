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
from orchestrator.submit import store_tpu
from orchestrator.transaction import Transaction
from tpuyard.models.request import TpuRequest


def new_tpu(tx: Transaction, found: Found, details: dict[str, Any], owner: str, ttl: str) -> Snapshot:
    address, resource = found
    name = re.sub("^(?![a-z])", "tpu-", re.sub("[^a-z0-9-]", "-", address.name.lower()))[:40]
    basics = {
        "name": name,
        "accelerator_type": "unknown",
        "zones": [address.zone],
        "ttl": ttl,
        "project": address.project,
        "queued": address.kind == Kind.QUEUED,
        "provisioning_model": resource.provisioning_model,
    }
    more = {"accelerator_type": resource.accelerator_type, "slices": len(address.node_names)} | details
    request = validated(TpuRequest, _with_what_fits(basics, more))
    prices = coverage.prices(coverage.deciding(coverage.everything(tx.connection), request), request)
    tpu_id = new_id("tpu", tx.now, tx.yard.random)
    try:
        return store_tpu(tx, tpu_id, owner, request, prices)
    except Conflict:
        request.name = f"{name[:31]}-{tpu_id[-8:]}"
        return store_tpu(tx, tpu_id, owner, request, prices)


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
