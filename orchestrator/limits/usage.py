"""The chips that TPUs claim, added up by owner and pool, so a check costs the same for any fleet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Insert, select
from sqlalchemy.dialects import postgresql, sqlite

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
    sums: dict[tuple[str, Pool], dict[str, int]] = defaultdict(lambda: {kind.value: 0 for kind in ClaimKind})
    for use, count in changes.items():
        if count:
            sums[use.owner, use.pool][use.kind] = count
    # In the order of their keys, so that two transactions cannot deadlock.
    if rows := [{"owner": owner, **pool._asdict(), **sums[owner, pool]} for owner, pool in sorted(sums)]:
        connection.execute(_add(connection.dialect.name), rows)


@cache
def _add(dialect: str) -> Insert:
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(usage)
    added = {kind.value: usage.c[kind] + insert.excluded[kind] for kind in ClaimKind}
    return insert.on_conflict_do_update(index_elements=usage.primary_key, set_=added)
