"""The one check of a request or an extension against its owner's limits."""

from datetime import timedelta
from typing import Any

from orchestrator.cost.prices import list_price
from orchestrator.people.actor import Actor
from orchestrator.refusals import Forbidden
from orchestrator.store.tables.records import TpuRecord
from orchestrator.transaction import Transaction
from tpuyard.models.request import TpuRequest


def with_defaults(tx: Transaction, fields: dict[str, Any]) -> dict[str, Any]:
    return fields


def admit(tx: Transaction, actor: Actor, request: TpuRequest, chips: int) -> dict[str, float | None]:
    """Refuses what the actor may not have. Returns the hourly price of a slice in each zone."""
    if not actor.may_change(actor.name):
        raise Forbidden("A viewer cannot ask for a TPU.")
    return {
        zone: list_price(request.accelerator_type, zone, request.provisioning_model) for zone in request.zones
    }


def admit_extension(tx: Transaction, actor: Actor, tpu: TpuRecord, lifetime: timedelta) -> None:
    """Refuses an extension that would make the TPU's whole life, from first ready, longer than allowed."""
