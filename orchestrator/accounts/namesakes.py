"""Keeps what a removed user left behind from a later user of the same name."""

from itertools import count

from sqlalchemy import Connection, select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.cleanup import rules
from orchestrator.db.tables.core import charges, idempotency_keys, tpus
from orchestrator.db.tables.hooks import hooks
from orchestrator.db.tables.people import removed_users, usage
from orchestrator.db.tables.placement import waits
from orchestrator.db.tables.runs import runs
from orchestrator.db.tables.spend import balances, spend_days, spend_rates

# Charges come before their sums, so that one which is being added in at this moment is not missed.
_NAMING_A_USER = (
    hooks.c.user,
    tpus.c.owner,
    runs.c.owner,
    charges.c.owner,
    spend_days.c.owner,
    spend_rates.c.owner,
    balances.c.owner,
    usage.c.owner,
    waits.c.owner,
)


def set_aside(connection: Connection, name: str) -> str:
    """Moves all that is filed under the name to one that no user can have, which it returns."""
    names = (f"{name[:230]}:removed-{number}" for number in count(1))
    former = next(each for each in names if insert_if_new(connection, removed_users, {"name": each}))
    for column in _NAMING_A_USER:
        connection.execute(column.table.update().where(column == name).values({column: former}))
    for rule in connection.execute(select(rules.c.id, rules.c.match)).all():
        if rule.match.owner == name:
            match = rule.match.model_copy(update={"owner": former})
            connection.execute(rules.update().filter_by(id=rule.id).values(match=match))
    connection.execute(idempotency_keys.delete().filter_by(user=name))
    return former
