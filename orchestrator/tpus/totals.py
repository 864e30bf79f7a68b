"""The whole fleet in a few numbers."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from orchestrator.db.tables.core import attempts, tpus
from orchestrator.limits import usage
from tpuyard.models.tpus import State

_LIVE = select(
    func.count().filter(tpus.c.state == State.READY),
    func.count().filter(tpus.c.state.in_([State.PENDING, State.PROVISIONING])),
).where(tpus.c.ended_at.is_(None))
_BILLING = select(
    func.sum(attempts.c.price * attempts.c.billed_nodes), func.count() - func.count(attempts.c.price)
).where(attempts.c.closed_at.is_(None), attempts.c.billed_nodes > 0)


class Totals(NamedTuple):
    ready: int
    on_the_way: int
    chips: int
    hourly: float
    """US dollars, for the hardware whose price is known."""
    unpriced: int
    """The attempts that bill at an unknown price."""


def of_fleet(connection: Connection) -> Totals:
    ready, on_the_way = connection.execute(_LIVE).one()
    hourly, unpriced = connection.execute(_BILLING).one()
    return Totals(ready, on_the_way, usage.read(connection).total(), hourly or 0, unpriced)
