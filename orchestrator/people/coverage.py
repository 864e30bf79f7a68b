"""Which offer decides about a request, and how many chips are held under each."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sqlalchemy import Connection, bindparam, case, func, select

from orchestrator import hardware
from orchestrator.cost.prices import list_price
from orchestrator.lifecycle.status import chips_per_attempt
from orchestrator.store.changes import fetch
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import tpus
from orchestrator.store.tables.people import claims, offers
from orchestrator.store.tables.records import TpuRecord
from orchestrator.store.tables.shared import installation
from orchestrator.transaction import Transaction
from tpuyard.models.people import Offer
from tpuyard.models.request import TpuRequest

PATTERNS = ("project", "zone", "accelerator_type", "provisioning_model")

_ALL = select(offers).order_by(offers.c.id)
_HELD = (
    select(
        claims.c.offer_id,
        func.sum(case((claims.c.chips < tpus.c.chips_held, claims.c.chips), else_=tpus.c.chips_held)),
    )
    .where(claims.c.tpu_id == tpus.c.id, tpus.c.ended_at.is_(None))
    .group_by(claims.c.offer_id)
)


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


def prices(chosen: dict[str, AnyRow], request: TpuRequest) -> dict[str, float | None]:
    """The hourly price of a slice in each zone."""
    type = request.accelerator_type
    return {
        zone: chosen[zone].price * hardware.chips(type)
        if zone in chosen and chosen[zone].price is not None
        else list_price(type, zone, request.provisioning_model)
        for zone in request.zones
    }


def demand(chosen: dict[str, AnyRow], request: TpuRequest) -> dict[AnyRow, int]:
    """The most chips that the request can hold at once under each offer."""
    zone_counts = Counter(chosen.values())
    return {offer: chips_per_attempt(request) * min(request.race, n) for offer, n in zone_counts.items()}


def held(connection: Connection) -> Counter[str]:
    """Chips by offer id."""
    return Counter({offer_id: int(chips) for offer_id, chips in connection.execute(_HELD)})


def claim(tx: Transaction, records: Sequence[TpuRecord]) -> None:
    """Counts these TPUs against the offers that cover them."""
    known = everything(tx.connection)
    rows = [
        {"tpu_id": tpu.id, "offer_id": offer.id, "chips": chips}
        for tpu in records
        for offer, chips in demand(deciding(known, tpu.request), tpu.request).items()
    ]
    if rows:
        tx.connection.execute(claims.insert(), rows)


def recount(tx: Transaction) -> None:
    """A change to one offer can change which offer decides about any TPU."""
    tx.connection.execute(select(installation).with_for_update())  # one recount at a time
    # Read first: the claims of a TPU that is committed in between must be neither lost nor made twice.
    live = fetch(tx.connection, TpuRecord, select(tpus).where(tpus.c.ended_at.is_(None)))
    if live:
        theirs = claims.delete().where(claims.c.tpu_id == bindparam("tpu"))
        tx.connection.execute(theirs, [{"tpu": tpu.id} for tpu in live])
        claim(tx, live)


def spell(offer: AnyRow | Offer) -> str:
    return f"{offer.accelerator_type} ({offer.provisioning_model}) in {offer.project}/{offer.zone}"


def _patterns(offer: AnyRow) -> list[str]:
    return [getattr(offer, name) for name in PATTERNS]


def _exactness(offer: AnyRow) -> tuple[int, int]:
    """Fields without a wildcard count first, and then the length of the plain text."""
    plain = [pattern.replace("*", "").replace("?", "") for pattern in _patterns(offer)]
    return sum(map(str.__eq__, plain, _patterns(offer))), len("".join(plain))
