"""Which offer decides about a pool of hardware."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from operator import attrgetter

from sqlalchemy import Connection, select

from orchestrator.db.changes import fetch
from orchestrator.db.group_commit import once_per_group
from orchestrator.db.tables.people import OfferRecord, offers
from orchestrator.model.candidate import Pool
from tpuyard.models.people import Offer

PATTERNS = Pool._fields
_patterns = attrgetter(*PATTERNS)

_ALL = select(offers).order_by(offers.c.id)


@once_per_group
def everything(connection: Connection) -> list[OfferRecord]:
    return fetch(connection, OfferRecord, _ALL)


def current(connection: Connection, now: datetime) -> list[OfferRecord]:
    return [offer for offer in everything(connection) if not offer.has_ended(now)]


def digest(known: Sequence[OfferRecord]) -> str:
    """Differs whenever a TPU's price or end could."""
    terms = [
        (*_patterns(each), each.id, each.name, each.price, each.until and each.until.timestamp())
        for each in known
    ]
    return hashlib.sha256(repr(terms).encode()).hexdigest()[:12]


def deciding(known: Sequence[OfferRecord], pool: Pool) -> OfferRecord | None:
    """Of the offers that cover the pool, the one that is most exact about it."""
    covering = [offer for offer in known if all(map(fnmatchcase, pool, _patterns(offer)))]
    return covering[0] if len(covering) == 1 else max(covering, key=_exactness, default=None)


def describe(offer: OfferRecord | Offer) -> str:
    type = "any type" if offer.accelerator_type == "*" else offer.accelerator_type
    model = "" if offer.provisioning_model == "*" else f" ({offer.provisioning_model})"
    covered = f"{type}{model} in {offer.project}/{offer.zone}"
    return f"{covered} ({offer.name})" if offer.name else covered


def _exactness(offer: OfferRecord) -> tuple[int, int]:
    """Fields without a wildcard count first, and then the length of the plain text."""
    plain = [pattern.replace("*", "").replace("?", "") for pattern in _patterns(offer)]
    return sum(map(str.__eq__, plain, _patterns(offer))), len("".join(plain))
