"""What a request would ask for, without storing it."""

from typing import Any

from orchestrator.lifecycle import commitment
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Candidate
from orchestrator.model.claims import ADMITTED
from orchestrator.placement import capacity, zones
from orchestrator.tpus import contact, submit
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.plan import Exclusion, Plan, PlanItem


def plan(tx: UnitOfWork, actor: Actor, fields: dict[str, Any]) -> Plan:
    """Refuses whatever `submit` would, but for a name that is taken."""
    request, room = submit.complete(tx, fields), Room(tx.connection, tx.now)
    choices = submit.choices_of(tx, actor, request, room)
    tpu = submit.new_record(tx, "", actor.name, request, choices.candidates)
    contact.check(tx, actor.name, request)
    submit.admit(tx, tpu, room)
    memories = capacity.known(tx.connection, {each.project for each in tpu.candidates})
    lists = zones.lister(tx.connection)

    def item(candidate: Candidate) -> PlanItem:
        chips = candidate.chips * request.slices
        limits = room.limits_on(actor.name, candidate.pool)
        full = next((limit for limit in limits if room.used(limit, ADMITTED) + chips > limit.max_chips), None)
        return PlanItem(
            **candidate.supply._asdict(),
            runtime_version=candidate.runtime_version,
            chips=chips,
            hourly_cost=candidate.price and candidate.price * request.slices,
            after_seconds=candidate.after_seconds,
            **capacity.last_seen(memories.get(candidate.supply), tx.now, tx.settings.timings),
            waits_for=full.about if full else None,
            listed=lists(candidate),
            offer=candidate.offer,
            until=candidate.until,
        )

    hourly, hours = tpu.budgeted_hourly, commitment.hours_left(tpu, tx.now)
    return Plan(
        most_cost=hourly and hours and hourly * hours,
        items=sorted(
            map(item, tpu.candidates),
            key=lambda each: (each.after_seconds, bool(each.waits_for), each.avoided),
        ),
        excluded=[Exclusion(**pool._asdict(), reason=reason) for pool, reason in choices.excluded],
        most_attempts=tpu.most_attempts,
    )
