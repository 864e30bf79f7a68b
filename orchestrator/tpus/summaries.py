"""Listing whole fleets. Requests and nodes, which take most of the time of a full list, are not read."""

from collections import defaultdict
from functools import cache

from pydantic_core import from_json
from sqlalchemy import Connection, Text, select, type_coerce

from orchestrator.db.paging import newest_first, page
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.lifecycle import meter
from orchestrator.placement import waitlist
from orchestrator.tpus import present
from orchestrator.tpus.queries import matching
from tpuyard.models.summaries import SummaryQuery, TpuSummary
from tpuyard.models.tpus import Page

_COLUMNS = (
    *tpus.c[
        "id", "name", "owner", "state", "reason", "zone", "expires_at", "stay", "ended_at", "got", "waits"
    ],
    type_coerce(tpus.c.candidates, Text),  # many TPUs have the same, so each text is parsed once
)
_BILLING = select(*attempts.c["tpu_id", "price", "billed_nodes"]).where(
    attempts.c.closed_at.is_(None), attempts.c.billed_nodes > 0
)


def summaries(connection: Connection, wanted: SummaryQuery) -> Page[TpuSummary]:
    """Newest first."""
    query = newest_first(matching(connection, wanted), tpus.c.id, wanted)
    rows = connection.execute(query.with_only_columns(*_COLUMNS)).all()
    places = waitlist.positions(connection, {row.id: row.waits for row in rows})
    rates = defaultdict(list)
    listed = attempts.c.tpu_id.in_(query.with_only_columns(tpus.c.id))
    for tpu_id, price, nodes in connection.execute(_BILLING.where(listed)):
        rates[tpu_id].append(meter.hourly_of(price, nodes))
    hardware, found = cache(_hardware), []
    for id, name, owner, state, reason, zone, expires_at, stay, ended_at, got, _, candidates in rows:
        types, models = hardware(candidates, got)
        summary = TpuSummary(
            id=id,
            name=name,
            owner=owner,
            state=state,
            reason=reason,
            position=places.get(id),
            zone=zone,
            accelerator_types=types,
            provisioning_models=models,
            expires_at=None if ended_at else present.end_of(expires_at, stay),
            estimated_hourly_cost=meter.total(rates[id]),
        )
        found.append(summary)
    return page(found, wanted, lambda each: each.id)


def _hardware(stored_candidates: str, got: int | None) -> list[list[str]]:
    candidates = from_json(stored_candidates)
    return [
        present.got_or_asked(name, candidates, got) for name in ("accelerator_type", "provisioning_model")
    ]
