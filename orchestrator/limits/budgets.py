"""Budgets: what a user's TPUs may cost in a calendar month."""

from datetime import datetime

from sqlalchemy import Connection, select

from orchestrator.billing import balances
from orchestrator.db.tables.people import users
from orchestrator.db.transaction import Transaction
from orchestrator.limits import defaults
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from tpuyard.models.people import Budget, Role
from tpuyard.text import dollars


class OverBudget(Forbidden):
    """It may fit later, if the owner's other TPUs end early."""


def of(connection: Connection, owner: str, budget: float | None, now: datetime) -> Budget:
    return _budget(owner, budget, balances.read(connection, now, owner)[owner])


def everybodys(connection: Connection, now: datetime) -> list[Budget]:
    """Those of the users who have one, by name."""
    usual, known = defaults.get(connection).budget, balances.read(connection, now)
    found = [
        _budget(name, usual if own is None and role == Role.MEMBER else own, known[name])
        for name, role, own in connection.execute(select(*users.c["name", "role", "budget"]))
    ]
    return sorted((each for each in found if each.budget is not None), key=lambda each: each.name)


def visible_to(connection: Connection, actor: Actor, now: datetime) -> list[Budget]:
    return [each for each in everybodys(connection, now) if actor.is_admin or each.name == actor.name]


def admit(
    tx: Transaction, room: Room, owner: str, what: str, hourly: float | None, hours: float | None
) -> None:
    """Refuses what does not fit the owner's budget. The caller then commits it in the same transaction."""
    if room.allowance(owner).budget is not None:
        room.lock()
        tx.flush()  # what this transaction has admitted already counts too
        check(tx, room, owner, what, hourly, hours)


def warning(tx: Transaction, room: Room, owner: str) -> str | None:
    """Where the owner stands, once most of their budget is spent or committed."""
    if (most := room.allowance(owner).budget) is None:
        return None
    tx.flush()
    budget = of(tx.connection, owner, most, tx.now)
    return budget.in_words() if budget.is_low else None


def check(
    tx: Transaction,
    room: Room,
    owner: str,
    what: str,
    hourly: float | None,
    hours: float | None,
    unsaved: float = 0,
) -> None:
    """Like `admit`, for a caller that holds `room.lock`. `unsaved` is its dollars not yet flushed."""
    most = room.allowance(owner).budget
    if most is None:
        return
    if hours is None:
        raise Forbidden(f"{owner} has a budget of {dollars(most)} a month, so the ttl cannot be never.")
    if hourly is None:
        raise Forbidden(
            f"{what} may get hardware whose price is unknown, and {owner} has a budget of {dollars(most)} "
            "a month. Leave that hardware out, or ask an admin for an offer with a price."
        )
    balance = balances.read(tx.connection, tx.now, owner)[owner]
    balance.committed += unsaved
    budget, cost = _budget(owner, most, balance), hourly * hours
    if cost and round(balance.spent + balance.committed + cost - most, 2) > 0:
        raise OverBudget(
            f"{what} can cost {dollars(cost)}, at {dollars(hourly)} an hour. {budget.in_words()}"
        )


def _budget(owner: str, most: float | None, balance: balances.Balance) -> Budget:
    spent, committed = round(balance.spent, 2), round(balance.committed, 2)
    left = None if most is None else max(0, round(most - spent - committed, 2))
    return Budget(name=owner, budget=most, spent=spent, committed=committed, left=left)
