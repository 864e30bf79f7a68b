"""Offers: what members may ask for, how much of it, and at what price."""

from datetime import datetime
from fnmatch import fnmatchcase

from sqlalchemy import Connection, select

from orchestrator.accounts import audit
from orchestrator.db import paging
from orchestrator.db.changes import fetch
from orchestrator.db.tables.installation import periodic_tasks
from orchestrator.db.tables.people import OfferRecord, offers
from orchestrator.db.transaction import Transaction
from orchestrator.limits import defaults, room, usage
from orchestrator.limits.coverage import PATTERNS, current, describe
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Invalid, NotFound
from tpuyard.models.fields import PROVISIONING_MODELS
from tpuyard.models.people import NewOffer, Offer
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from tpuyard.text import count_of, moment


def get(connection: Connection, offer_id: str, now: datetime) -> Offer:
    if found := fetch(connection, OfferRecord, select(offers).filter_by(id=offer_id)):
        return _shown(connection, found, now)[0]
    raise NotFound(f"There is no offer {offer_id[:80]!r}. Give its id, since several can share a name.")


def page(connection: Connection, wanted: PageQuery, now: datetime) -> Page[Offer]:
    """Newest first."""
    records = fetch(connection, OfferRecord, paging.newest_first(select(offers), offers.c.id, wanted))
    return paging.page(_shown(connection, records, now), wanted, lambda offer: offer.id)


def create(tx: Transaction, actor: Actor, fields: NewOffer) -> Offer:
    _begin_change(tx, actor)
    offer_id = tx.new_id("off")
    tx.connection.execute(offers.insert().values(id=offer_id, **_checked(tx, offer_id, fields)))
    _have_tpus_repriced(tx)
    return _saved(tx, actor, offer_id, "added")


def change(tx: Transaction, actor: Actor, offer_id: str, fields: NewOffer) -> Offer:
    """Each field that is given replaces the offer's."""
    _begin_change(tx, actor)
    before = get(tx.connection, offer_id, tx.now).model_dump(include=set(NewOffer.model_fields))
    after = _checked(tx, offer_id, NewOffer(**before | fields.model_dump(exclude_unset=True)))
    changed = {name: value for name, value in after.items() if value != before[name]}
    if changed:
        tx.connection.execute(offers.update().filter_by(id=offer_id).values(changed))
    if changed.keys() - {"max_chips"}:
        _have_tpus_repriced(tx)
    return _saved(tx, actor, offer_id, "changed")


def remove(tx: Transaction, actor: Actor, offer_id: str) -> None:
    _begin_change(tx, actor)
    offer = get(tx.connection, offer_id, tx.now)
    tx.connection.execute(offers.delete().filter_by(id=offer_id))
    defaults.note_offer_removed(tx.connection)
    _have_tpus_repriced(tx)
    audit.record(tx, "offer.removed", f"Removed the offer of {describe(offer)}.", actor)


def _shown(connection: Connection, records: list[OfferRecord], now: datetime) -> list[Offer]:
    chips = usage.by_offer(usage.read(connection), current(connection, now))
    return [Offer(**vars(each), chips_held=chips[each.id], ended=each.has_ended(now)) for each in records]


def _have_tpus_repriced(tx: Transaction) -> None:
    """There may be thousands, so `tpus.repricing` does it at the next tick, as of now."""
    defaults.note_offers_changed(tx.connection, tx.now)
    tx.connection.execute(periodic_tasks.update().filter_by(id="reprice").values(due_at=tx.now))


def _begin_change(tx: Transaction, actor: Actor) -> None:
    actor.require_admin()
    room.lock(tx.connection)


def _checked(tx: Transaction, offer_id: str, fields: NewOffer) -> dict[str, object]:
    if not any(fnmatchcase(model, fields.provisioning_model) for model in PROVISIONING_MODELS):
        raise Invalid({"provisioning_model": f"matches none of {', '.join(PROVISIONING_MODELS)}"})
    values = fields.model_dump() | {"project": fields.project or tx.settings.project}
    same = select(offers.c.id).filter_by(**{name: values[name] for name in PATTERNS})
    if twin := tx.connection.scalar(same.where(offers.c.id != offer_id)):
        raise Conflict(f"The offer {twin} already covers exactly this. Change that one.")
    return values


def _saved(tx: Transaction, actor: Actor, offer_id: str, verb: str) -> Offer:
    offer = get(tx.connection, offer_id, tx.now)
    limit = "any number of chips" if offer.max_chips is None else f"up to {count_of(offer.max_chips, 'chip')}"
    price = "list price" if offer.price is None else f"${offer.price:g} a chip-hour"
    until = f", until {moment(offer.until)}" if offer.until else ""
    message = f"{verb.capitalize()} the offer of {describe(offer)}: {limit} at {price}{until}."
    audit.record(tx, f"offer.{verb}", message, actor)
    return offer
