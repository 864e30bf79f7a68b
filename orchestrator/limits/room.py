"""How much room there is under the limits on chips: each owner's own, and each offer's."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from orchestrator.db.tables import people
from orchestrator.db.tables.installation import installation
from orchestrator.db.tables.people import OfferRecord, users
from orchestrator.limits import coverage, defaults, usage
from orchestrator.model.candidate import Pool
from orchestrator.model.claims import Claim, ClaimKind
from orchestrator.model.waits import Wait, WaitKind
from tpuyard.models.fields import NEVER
from tpuyard.models.people import Role

_LOCK = select(installation.c.row).with_for_update(key_share=True)
_ALLOWANCE = select(
    *(
        select(users.c[name]).where(users.c.name == bindparam("name")).scalar_subquery()
        for name in ("role", "max_chips", "max_ttl", "budget")
    ),
    *(select(people.defaults.c[name]).scalar_subquery() for name in ("max_chips", "max_ttl", "budget")),
)


class Allowance(NamedTuple):
    """A user's own limits, or else the installation's, which do not bind admins."""

    is_admin: bool
    max_chips: int | None
    max_ttl: str | None
    budget: float | None


class Limit(NamedTuple):
    kind: WaitKind
    subject: str
    """The owner's name, or the offer's id."""
    max_chips: int
    about: str = ""

    def wait(self, chips: int = 0, spare: bool = False) -> Wait:
        return Wait(self.kind, subject=self.subject, chips=chips, spare=spare, about=self.about)


def lock(connection: Connection) -> None:
    """One transaction at a time hands out chips, creates and turns. It comes after the locks of TPUs."""
    if connection.dialect.name != "sqlite":  # where writers take turns anyway
        connection.execute(_LOCK)


class Room:
    """Reads each thing once, when first needed. Whoever acts on its answers must hold `lock` by then."""

    def __init__(self, connection: Connection, now: datetime) -> None:
        self._connection, self._now = connection, now
        self._allowances: dict[str, Allowance] = {}
        self._deciding: dict[Pool, OfferRecord | None] = {}
        self._unsaved = usage.Chips()

    @cached_property
    def _all_offers(self) -> list[OfferRecord]:
        return coverage.everything(self._connection)

    @cached_property
    def offers(self) -> list[OfferRecord]:
        return [offer for offer in self._all_offers if not offer.has_ended(self._now)]

    @cached_property
    def ended_offers(self) -> list[OfferRecord]:
        return [offer for offer in self._all_offers if offer.has_ended(self._now)]

    @cached_property
    def terms(self) -> str:
        return coverage.digest(self._all_offers)

    @cached_property
    def offers_changed_at(self) -> datetime | None:
        at: datetime | None = self._connection.scalar(select(people.defaults.c.offers_changed_at))
        return at

    @cached_property
    def is_open(self) -> bool:
        """Whether members may ask for anything in the default project, as they may until the first offer."""
        return not self._all_offers and not defaults.offer_was_removed(self._connection)

    @cached_property
    def chips(self) -> usage.Chips:
        return usage.read(self._connection)

    def lock(self) -> None:
        """Takes `lock`. Chips that were read before it may have changed, so they are read again."""
        lock(self._connection)
        vars(self).pop("chips", None)

    def allowance(self, owner: str) -> Allowance:
        if owner not in self._allowances:
            role, chips, ttl, budget, usual_chips, usual_ttl, usual_budget = self._connection.execute(
                _ALLOWANCE, {"name": owner}
            ).one()
            is_admin = role == Role.ADMIN
            if not is_admin:
                chips, ttl = usual_chips if chips is None else chips, ttl or usual_ttl
                budget = usual_budget if budget is None else budget
            self._allowances[owner] = Allowance(is_admin, chips, None if ttl == NEVER else ttl, budget)
        return self._allowances[owner]

    def offer(self, pool: Pool) -> OfferRecord | None:
        if pool not in self._deciding:
            self._deciding[pool] = coverage.deciding(self.offers, pool)
        return self._deciding[pool]

    def is_offered(self, owner: str, pool: Pool) -> bool:
        return self.allowance(owner).is_admin or bool(self.offer(pool)) or self.is_open

    def own_limit(self, owner: str) -> Limit | None:
        most = self.allowance(owner).max_chips
        if most is None:
            return None
        return Limit(WaitKind.OWN_LIMIT, owner, most, f"{owner}'s max_chips of {most}")

    def offer_limit(self, offer: OfferRecord | None) -> Limit | None:
        if not offer or offer.max_chips is None:
            return None
        return Limit(WaitKind.OFFER, offer.id, offer.max_chips, f"the offer of {coverage.describe(offer)}")

    def limits_on(self, owner: str, pool: Pool) -> list[Limit]:
        """The owner's own comes first. Admins' chips count against an offer, which does not bind them."""
        offer = None if self.allowance(owner).is_admin else self.offer(pool)
        return list(filter(None, [self.own_limit(owner), self.offer_limit(offer)]))

    def counts_against(self, limit: Limit, owner: str, pool: Pool) -> bool:
        if limit.kind == WaitKind.OWN_LIMIT:
            return owner == limit.subject
        offer = self.offer(pool)
        return bool(offer and offer.id == limit.subject)

    def used(self, limit: Limit, kinds: Collection[ClaimKind]) -> int:
        counts = [*self.chips.items(), *self._unsaved.items()]
        return sum(
            n for use, n in counts if use.kind in kinds and self.counts_against(limit, use.owner, use.pool)
        )

    def note(self, owner: str, before: Iterable[Claim], after: Iterable[Claim]) -> None:
        """Counts a change to a TPU's claims that the database does not have yet."""
        self._unsaved.update(usage.of_claims(owner, after))
        self._unsaved.subtract(usage.of_claims(owner, before))
