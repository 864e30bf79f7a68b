"""From a request to its candidates, in order of preference."""

from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

from orchestrator.backends import kinds
from orchestrator.backends.places import unsuitable_zones
from orchestrator.db.transaction import Transaction
from orchestrator.limits import admission
from orchestrator.limits.room import Room
from orchestrator.model import hardware
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Candidate, Pool
from orchestrator.model.errors import Forbidden, Invalid
from orchestrator.placement import hedging, terms, turns, zones
from orchestrator.placement.variants import Variant
from tpuyard.models.request import TpuRequest

MOST_CANDIDATES = 512

_OVERRIDABLE = ("reservation", "network", "subnetwork")


class Excluded(NamedTuple):
    pool: Pool
    reason: str


@dataclass
class Choices:
    candidates: list[Candidate] = field(default_factory=list)
    excluded: list[Excluded] = field(default_factory=list)


def expand(tx: Transaction, actor: Actor, variants: list[Variant], room: Room) -> Choices:
    """Refuses a request or an alternative that the actor may not have, or of which nothing would be left."""
    choices, seen = Choices(), set()
    for variant in variants:
        try:
            admission.check_request(tx, actor, variant.request, room)
            found = _of_variant(tx, actor, variant, room, choices.excluded)
        except Invalid as invalid:
            raise invalid.under(variant.path) from None
        except Forbidden as refusal:
            raise Forbidden(f"{variant.path[:-1]}: {refusal}" if variant.path else str(refusal)) from None
        own = {name: getattr(variant.request, name) for name in _OVERRIDABLE}
        overrides = {
            name: value for name, value in own.items() if value != getattr(variants[0].request, name)
        }
        for candidate in found:
            key = (candidate.pool, candidate.api, candidate.queued, candidate.runtime_version, *own.values())
            if key not in seen:
                seen.add(key)
                choices.candidates.append(replace(candidate, overrides=overrides) if overrides else candidate)
    if len(choices.candidates) > MOST_CANDIDATES:
        raise Invalid({"zones": f"with the alternatives, these make more than {MOST_CANDIDATES} candidates"})
    _exclude_too_large(choices, actor, variants[0].request, room)
    choices.candidates = [
        each if each.rank == rank else replace(each, rank=rank)
        for rank, each in enumerate(choices.candidates)
    ]
    return choices


def in_zone(request: TpuRequest, zone: str, room: Room) -> Candidate:
    """The request's own hardware in that zone, with its offer and price."""
    pool = Pool(request.project or "", zone, request.accelerator_type, request.provisioning_model)
    candidate = Candidate(
        0,
        *pool,
        runtime_version=request.runtime_version,
        chips=hardware.chips(pool.accelerator_type),
        api=kinds.api_for(request),
        queued=kinds.is_queued(request),
    )
    return terms.under(room.offer(pool), candidate)


def _of_variant(
    tx: Transaction, actor: Actor, variant: Variant, room: Room, excluded: list[Excluded]
) -> list[Candidate]:
    request, found = variant.request, dict[str, Candidate]()
    api = kinds.api_for(request)
    named = [entry for entry in request.zones if zones.is_zone(entry)]
    for entry in request.zones:
        matches = [entry] if entry in named else zones.matching(tx, actor, api, request, entry)
        here = [in_zone(request, zone, room) for zone in matches if zone not in found]
        here.sort(key=lambda each: inf if each.price is None else each.price)
        found |= {each.zone: each for each in here}

    uncovered = [each.pool for each in found.values() if not room.is_offered(actor.name, each.pool)]
    # A pattern may match zones that no offer covers, as long as some zone is left.
    none_covered = len(uncovered) == len(found)
    if refused := [pool for pool in uncovered if none_covered or pool.zone in named]:
        raise admission.not_offered(room, refused)
    in_doubt = [zone for zone in named if not kinds.is_documented(api, zone)]
    if unknown := zones.unknown(tx.connection, request.project or "", in_doubt):
        raise Invalid({"zones": next(iter(unknown.values()))})
    unsuitable = unsuitable_zones(request, list(found))
    reasons = {pool.zone: "No offer covers it." for pool in uncovered} | unsuitable
    if len(reasons) == len(found):
        raise Invalid({"zones": f"none can be used: {' '.join(dict.fromkeys(unsuitable.values()))}"})
    excluded += [Excluded(found[zone].pool, reason) for zone, reason in reasons.items()]

    kept = [each for each in found.values() if each.zone not in reasons]
    may_queue = hedging.may_queue(request, api, tx.settings)
    if may_queue or variant.after_seconds:
        return [replace(each, may_queue=may_queue, after_seconds=variant.after_seconds) for each in kept]
    return kept


def _exclude_too_large(choices: Choices, actor: Actor, request: TpuRequest, room: Room) -> None:
    """Leaves out what would not fit under a limit even if nothing else ran."""
    fitting, refusals = [], []
    for candidate in choices.candidates:
        chips, limits = candidate.chips * request.slices, room.limits_on(actor.name, candidate.pool)
        if limits:
            admission.check_countable(candidate.accelerator_type)
        if limit := next((limit for limit in limits if chips > limit.max_chips), None):
            refusals.append(turns.explain(room, limit, chips))
            choices.excluded.append(Excluded(candidate.pool, refusals[-1]))
        else:
            fitting.append(candidate)
    if not fitting:
        raise Forbidden(refusals[0])
    choices.candidates = fitting
