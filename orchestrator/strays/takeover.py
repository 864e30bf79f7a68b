"""A TPU for a resource that exists already, with a request that says what the resource is."""

import re
from typing import Any

from pydantic import ValidationError

from orchestrator.backends.kinds import KINDS
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits.room import Room
from orchestrator.model.errors import validated
from orchestrator.model.resource import Found
from orchestrator.placement.candidates import in_zone
from orchestrator.tpus.adopted import UNKNOWN_TYPE
from orchestrator.tpus.submit import new_record, store
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import NEVER, format_duration, parse_duration
from tpuyard.models.request import FLEX_START, LONGEST_FLEX_START, TpuRequest


def new_tpu(tx: UnitOfWork, found: Found, details: dict[str, Any], owner: str, ttl: str) -> Snapshot:
    address, resource = found
    name = re.sub("^(?![a-z])", "tpu-", re.sub("[^a-z0-9-]", "-", address.name.lower()))[:40]
    is_flex_start = resource.provisioning_model == FLEX_START
    if is_flex_start and (ttl == NEVER or parse_duration(ttl) > LONGEST_FLEX_START):
        ttl = format_duration(LONGEST_FLEX_START)  # Google ends it sooner anyway
    basics = {
        "name": name,
        "accelerator_type": UNKNOWN_TYPE,
        "zones": [address.zone],
        "ttl": ttl,
        "project": address.project,
        "api": KINDS[address.kind].api,
        "queued": KINDS[address.kind].queued,
        "provisioning_model": resource.provisioning_model,
    }
    more = {"accelerator_type": resource.accelerator_type, "slices": len(address.node_names)} | details
    request = validated(TpuRequest, _with_what_fits(basics, more))
    tpu = new_record(
        tx, tx.new_id("tpu"), owner, request, [in_zone(request, address.zone, Room(tx.connection, tx.now))]
    )
    if not (snapshot := tx.add(tpu)):
        tpu.name = tpu.request.name = f"{name[:31]}-{tpu.id[-8:]}"
        snapshot = store(tx, tpu)
    tx.enqueue(snapshot)
    return snapshot


def _with_what_fits(fields: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Adds those of `more` that a request accepts. Google allows more, such as labels in other scripts."""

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
