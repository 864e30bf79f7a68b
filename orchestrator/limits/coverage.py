"""Which offer decides about a request, and how many chips are held under each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, func, select

from orchestrator.db.tables.columns import AnyRow
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.people import claims, offers
from orchestrator.db.tables.records import TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.model import hardware
from tpuyard.models.people import Offer
from tpuyard.models.request import TpuRequest

PATTERNS = ("project", "zone", "accelerator_type", "provisioning_model")

_ALL = select(offers).order_by(offers.c.id)
_HELD = (
    select(
        claims.c.offer_id,
        func.sum(case((claims.c.chips < tpus.c.chips_held, claims.c.chips), else_=tpus.c.chips_held)),
    )
    .where(claims.c.offer_id.in_(bindparam("ids")), claims.c.tpu_id == tpus.c.id, tpus.c.ended_at.is_(None))
    .group_by(claims.c.offer_id)
)
_LIVE = select(tpus.c.id, tpus.c.request).where(tpus.c.ended_at.is_(None))
_UNCLAIM = claims.delete().filter_by(tpu_id=bindparam("tpu_id"), offer_id=bindparam("offer_id"))


class Claim(NamedTuple):
    tpu_id: str
    offer_id: str
    chips: int


def everything(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(_ALL).all()


def deciding(known: Sequence[AnyRow], request: TpuRequest) -> dict[str, AnyRow]:
    """For each zone of the request that is covered, the offer that is most exact about it."""
    chosen = {}
    for zone in request.zones:
        asked = (request.project or "", zone, request.accelerator_type, request.provisioning_model)
        if covering := [offer for offer in known if all(map(fnmatchcase, asked, _patterns(offer)))]:
            chosen[zone] = max(covering, key=_exactness)
    return chosen


def demand(chosen: dict[str, AnyRow], request: TpuRequest) -> dict[AnyRow, int]:
    """The most chips that the request can hold at once under each offer."""
    zone_counts = Counter(chosen.values())
    chips = hardware.chips(request.accelerator_type) * request.slices
    return {offer: chips * min(request.race, n) for offer, n in zone_counts.items()}


def held(connection: Connection, offer_ids: Sequence[str]) -> Counter[str]:
    """Chips by offer id."""
    rows = connection.execute(_HELD, {"ids": offer_ids})
    return Counter({offer_id: int(chips) for offer_id, chips in rows})


def claim(tx: Transaction, tpu: TpuRecord, known: Sequence[AnyRow]) -> None:
    """Counts a new TPU against the offers that cover it."""
    if rows := [each._asdict() for each in _claims(known, [tpu])]:
        tx.connection.execute(claims.insert(), rows)


def recount(tx: Transaction) -> None:
    """A change to what one offer covers can change which offer decides about any TPU."""
    live = {tpu.id: tpu for tpu in tx.connection.execute(_LIVE)}
    before = {Claim(*row) for row in tx.connection.execute(select(claims)) if row.tpu_id in live}
    after = set(_claims(everything(tx.connection), list(live.values())))
    for statement, changed in [(_UNCLAIM, before - after), (claims.insert(), after - before)]:
        if changed:
            tx.connection.execute(statement, [each._asdict() for each in sorted(changed)])


def describe(offer: AnyRow | Offer) -> str:
    return f"{offer.accelerator_type} ({offer.provisioning_model}) in {offer.project}/{offer.zone}"


def _claims(known: Sequence[AnyRow], holders: Sequence[TpuRecord | AnyRow]) -> Iterator[Claim]:
    """Most TPUs ask for the same few things, and matching patterns is slow."""
    demands: dict[tuple[object, ...], list[tuple[str, int]]] = {}
    for tpu in holders:
        r = tpu.request
        asked = (r.project, r.accelerator_type, r.provisioning_model, r.slices, r.race, *r.zones)
        if asked not in demands:
            demands[asked] = [(offer.id, chips) for offer, chips in demand(deciding(known, r), r).items()]
        yield from (Claim(tpu.id, *each) for each in demands[asked])


def _patterns(offer: AnyRow) -> list[str]:
    return [getattr(offer, name) for name in PATTERNS]


def _exactness(offer: AnyRow) -> tuple[int, int]:
    """Fields without a wildcard count first, and then the length of the plain text."""
    plain = [pattern.replace("*", "").replace("?", "") for pattern in _patterns(offer)]
    return sum(map(str.__eq__, plain, _patterns(offer))), len("".join(plain))
