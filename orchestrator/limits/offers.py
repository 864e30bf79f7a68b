"""Offers: what members may ask for, how much of it, and at what price."""

from collections import Counter
from fnmatch import fnmatchcase

from sqlalchemy import Connection, select

from orchestrator.accounts import audit
from orchestrator.db import paging
from orchestrator.db.tables.people import offers
from orchestrator.db.transaction import Transaction
from orchestrator.limits import defaults, room, usage
from orchestrator.limits.coverage import PATTERNS, describe, everything
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Invalid, NotFound
from tpuyard.models.fields import PROVISIONING_MODELS
from tpuyard.models.people import NewOffer, Offer
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page
from tpuyard.text import count_of


def get(connection: Connection, offer_id: str) -> Offer:
    if row := connection.execute(select(offers).filter_by(id=offer_id)).first():
        return Offer(**row._asdict(), chips_held=_chips_held(connection)[row.id])
    raise NotFound(f"There is no offer {offer_id[:80]!r}.")


def page(connection: Connection, wanted: PageQuery) -> Page[Offer]:
    """Newest first."""
    rows = connection.execute(paging.newest_first(select(offers), offers.c.id, wanted)).all()
    chips = _chips_held(connection)
    found = [Offer(**row._asdict(), chips_held=chips[row.id]) for row in rows]
    return paging.page(found, wanted, lambda offer: offer.id)


def create(tx: Transaction, actor: Actor, fields: NewOffer) -> Offer:
    _begin_change(tx, actor)
    offer_id = tx.new_id("off")
    tx.connection.execute(offers.insert().values(id=offer_id, **_checked(tx, offer_id, fields)))
    return _saved(tx, actor, offer_id, "added")


def change(tx: Transaction, actor: Actor, offer_id: str, fields: NewOffer) -> Offer:
    """Each field that is given replaces the offer's."""
    _begin_change(tx, actor)
    before = get(tx.connection, offer_id).model_dump(exclude={"id", "chips_held"})
    after = _checked(tx, offer_id, NewOffer(**before | fields.model_dump(exclude_unset=True)))
    changed = {name: value for name, value in after.items() if value != before[name]}
    if changed:
        tx.connection.execute(offers.update().filter_by(id=offer_id).values(changed))
    return _saved(tx, actor, offer_id, "changed")


def remove(tx: Transaction, actor: Actor, offer_id: str) -> None:
    _begin_change(tx, actor)
    offer = get(tx.connection, offer_id)
    tx.connection.execute(offers.delete().filter_by(id=offer_id))
    defaults.note_offer_removed(tx.connection)
    audit.record(tx, "offer.removed", f"Removed the offer of {describe(offer)}.", actor)


def _chips_held(connection: Connection) -> Counter[str]:
    return usage.by_offer(usage.read(connection), everything(connection))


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
    offer = get(tx.connection, offer_id)
    limit = "any number of chips" if offer.max_chips is None else f"up to {count_of(offer.max_chips, 'chip')}"
    price = "list price" if offer.price is None else f"${offer.price:g} a chip-hour"
    message = f"{verb.capitalize()} the offer of {describe(offer)}: {limit} at {price}."
    audit.record(tx, f"offer.{verb}", message, actor)
    return offer
