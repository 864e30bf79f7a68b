"""The whole fleet in a few numbers."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from orchestrator.store.tables.core import attempts, tpus

_BY_STATE = (
    select(tpus.c.state, func.count(), func.sum(tpus.c.chips_held))
    .where(tpus.c.ended_at.is_(None))
    # Grouping by the bare column would have SQLite walk the state index, ended TPUs and all.
    .group_by(tpus.c.state, tpus.c.ended_at)
)
_BILLING = select(
    func.sum(attempts.c.price * attempts.c.billed_nodes), func.count() - func.count(attempts.c.price)
).where(attempts.c.closed_at.is_(None), attempts.c.billed_nodes > 0)


class Totals(NamedTuple):
    states: Counter[str]
    chips: int
    hourly: float
    """US dollars, for the hardware whose price is known."""
    unpriced: int
    """The attempts that bill at an unknown price."""


def of_fleet(connection: Connection) -> Totals:
    rows = connection.execute(_BY_STATE).all()
    hourly, unpriced = connection.execute(_BILLING).one()
    states = Counter({state: count for state, count, _ in rows})
    return Totals(states, int(sum(chips for _, _, chips in rows)), hourly or 0, unpriced)
