"""The chips that TPUs claim, added up by owner and pool, so a check costs the same for any fleet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from orchestrator.db.sums import add_to
from orchestrator.db.tables.people import OfferRecord, usage
from orchestrator.limits import coverage
from orchestrator.model.candidate import Pool
from orchestrator.model.claims import Claim, ClaimKind

_ALL = select(*usage.c[("owner", *Pool._fields, *ClaimKind)]).where(
    usage.c.reserved + usage.c.held + usage.c.spare != 0
)


class Use(NamedTuple):
    owner: str
    pool: Pool
    kind: ClaimKind


Chips = Counter[Use]


def of_claims(owner: str, claims: Iterable[Claim]) -> Chips:
    chips = Chips()
    for claim in claims:
        chips[Use(owner, claim.pool, claim.kind)] += claim.chips
    return chips


def read(connection: Connection) -> Chips:
    chips = Chips()
    for owner, *pool, reserved, held, spare in connection.execute(_ALL):
        for kind, count in zip(ClaimKind, (reserved, held, spare), strict=True):
            chips[Use(owner, Pool(*pool), kind)] = count
    return chips


def by_owner(chips: Chips) -> Counter[str]:
    totals = Counter[str]()
    for use, count in chips.items():
        totals[use.owner] += count
    return totals


def by_offer(chips: Chips, offers: Sequence[OfferRecord]) -> Counter[str]:
    """By the id of the offer that decides about each pool now."""
    deciding = {pool: coverage.deciding(offers, pool) for pool in {use.pool for use in chips}}
    totals = Counter[str]()
    for use, count in chips.items():
        if offer := deciding[use.pool]:
            totals[offer.id] += count
    return totals


def add(connection: Connection, changes: Chips) -> None:
    sums: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for use, count in changes.items():
        if count:
            sums[use.owner, *use.pool][use.kind.value] = count
    add_to(connection, usage, sums)
