"""The public keys that users have stored for their TPUs."""

from sqlalchemy import Connection, bindparam, select

from orchestrator.accounts import audit
from orchestrator.db.tables.people import users
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.login import Login

_KEYS = select(users.c.ssh_keys).where(users.c.name == bindparam("name"))


def of(connection: Connection, name: str) -> list[str]:
    return connection.scalar(_KEYS, {"name": name}) or []


def login_of(connection: Connection, name: str) -> Login | None:
    keys = of(connection, name)
    return Login(name, tuple(keys)) if keys else None


def replace(tx: Transaction, actor: Actor, keys: list[str]) -> None:
    keys = list(dict.fromkeys(keys))
    tx.connection.execute(users.update().filter_by(name=actor.name).values(ssh_keys=keys))
    audit.record(tx, "user.changed", f"Changed {actor.name}: ssh keys, now {len(keys)}.", actor)
