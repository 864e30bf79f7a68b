"""A candidate's price and end, which follow the offers for as long as its TPU lives."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from orchestrator.billing.prices import list_price
from orchestrator.db.tables.people import OfferRecord
from orchestrator.db.tables.records import ChargeRecord, TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle import commitment, meter
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import budgets
from orchestrator.limits.room import Room
from orchestrator.model import hardware
from orchestrator.model.candidate import Candidate, Pool
from orchestrator.model.errors import Forbidden


def price_of(pool: Pool, offer: OfferRecord | None) -> float | None:
    """US dollars an hour for one slice."""
    if offer and offer.price is not None:
        return offer.price * hardware.chips(pool.accelerator_type)
    return list_price(pool.accelerator_type, pool.zone, pool.provisioning_model)


def under(offer: OfferRecord | None, candidate: Candidate) -> Candidate:
    """The candidate on that offer's terms. Only the offer that set an end can put it off."""
    is_same = offer and offer.id == candidate.offer_id
    ends = [offer.until if offer else None, None if is_same else candidate.until]
    return replace(
        candidate,
        price=price_of(candidate.pool, offer),
        list_price=price_of(candidate.pool, None),
        offer_id=offer.id if offer else candidate.offer_id,
        offer=(offer.name or offer.id) if offer else None,
        until=min(filter(None, ends), default=None),
    )


def bring_up_to_date(snapshot: Snapshot, room: Room) -> list[ChargeRecord]:
    """Applies any change to the offers, from the moment at which it was made."""
    tpu, charges = snapshot.tpu, []
    if tpu.terms == room.terms:
        return []
    changed_at = min(room.offers_changed_at or snapshot.now, snapshot.now)
    tpu.candidates = tuple(_current(each, room, changed_at) for each in tpu.candidates)
    for attempt in snapshot.open_attempts:
        current = _current(attempt.candidate, room, changed_at)
        if current.price != attempt.price or (tpu.terms and current.offer != attempt.candidate.offer):
            charges += meter.change_terms(snapshot, attempt, current, changed_at)
        attempt.candidate = current
    dearest, budgeted = commitment.dearest(tpu, tpu.candidates), tpu.budgeted_hourly
    has_fallen = dearest is not None and (budgeted is None or dearest < budgeted)
    if has_fallen or not tpu.terms:  # a rise must first pass `PriceRises`
        tpu.budgeted_hourly = dearest
    tpu.terms = room.terms
    return charges


def _current(candidate: Candidate, room: Room, changed_at: datetime) -> Candidate:
    if candidate.until and candidate.until <= changed_at:
        return candidate
    # An offer that an admin has just ended takes its TPUs with it, and does not pass them to a broader one.
    ended = next((each for each in room.ended_offers if each.id == candidate.offer_id), None)
    return under(ended or room.offer(candidate.pool), candidate)


class PriceRises:
    """Admits candidates that cost more than their TPU was admitted for. It serves one transaction."""

    def __init__(self, tx: Transaction, room: Room) -> None:
        self._tx, self._room = tx, room
        self._unsaved = defaultdict[str, float](float)

    def refusal(self, tpu: TpuRecord, candidate: Candidate) -> str | None:
        """Why the owner's budget has no room for the candidate. Otherwise, the TPU is now committed to it."""
        price, budgeted = commitment.dearest(tpu, [candidate]), tpu.budgeted_hourly
        if budgeted is None or (price is not None and price <= budgeted):
            return None
        rise, hours = price and price - budgeted, commitment.hours_left(tpu, self._tx.now)
        try:
            what, unsaved = "The rise in its price", self._unsaved[tpu.owner]
            budgets.check(self._tx, self._room, tpu.owner, what, rise, hours, unsaved)
        except Forbidden as refusal:
            return str(refusal)
        self._unsaved[tpu.owner] += (rise or 0) * (hours or 0)
        tpu.budgeted_hourly = price
        return None
