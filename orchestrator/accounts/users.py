"""Users and their roles."""

from sqlalchemy import Connection, select

from orchestrator.accounts import audit, namesakes, revocation
from orchestrator.db import paging
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.people import removed_users, tokens, users
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import SERVICE, Actor
from orchestrator.model.errors import Conflict, Forbidden, Invalid, NotFound, nothing_given, validated
from tpuyard.models.people import NewUser, Role, User, UserChange
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page


def actor_named(connection: Connection, name: str) -> Actor | None:
    role = connection.scalar(select(users.c.role).filter_by(name=name))
    return Actor(name, role) if role else None


def get(connection: Connection, name: str, lock: bool = False) -> User:
    query = select(users).filter_by(name=name.strip().lower())
    if row := connection.execute(query.with_for_update() if lock else query).first():
        return User(**row._asdict())
    raise NotFound(f"There is no user {name[:80]!r}.")


def page(connection: Connection, wanted: PageQuery) -> Page[User]:
    """By name."""
    rows = connection.execute(paging.ascending(select(users), users.c.name, wanted))
    return paging.page([User(**row._asdict()) for row in rows], wanted, lambda user: user.name)


def create(tx: Transaction, actor: Actor, fields: NewUser) -> User:
    actor.require_admin()
    if not add_if_new(tx, actor, fields):
        raise Conflict(f"There is already a user {fields.name}.")
    return get(tx.connection, fields.name)


def add_if_new(tx: Transaction, actor: Actor, fields: NewUser) -> bool:
    # In an event, a colon marks a hook or a server command as the actor. Browsers drop . and .. from a path.
    if fields.name in (SERVICE.name, ".", "..") or ":" in fields.name or not fields.name.isprintable():
        raise Invalid({"name": f"must be printable, have no colon, and not be {SERVICE.name}"})
    added = insert_if_new(tx.connection, users, fields.model_dump() | {"created_at": tx.now})
    if added:
        message = f"Added {fields.name}: {_in_words(fields, {'role'})}."
        if _was_removed(tx, fields.name):
            former = namesakes.set_aside(tx.connection, fields.name)
            message += f" What the removed user of that name left is now under {former}."
        audit.record(tx, "user.added", message, actor)
    return added


def for_address(tx: Transaction, address: str, role: Role = Role.MEMBER) -> Actor:
    """The user of an e-mail address that the caller has verified. A newcomer gets `role`."""
    fields = validated(NewUser, {"name": address, "role": role})
    if "@" not in fields.name:
        raise Invalid({"email": "must be an e-mail address"})
    # The insert waits for any removal that is under way, so the check comes second. A refusal rolls it back.
    added = add_if_new(tx, Actor(fields.name, role), fields)
    if added and _was_removed(tx, fields.name):
        raise Forbidden(f"{fields.name} was removed. Ask an admin to add you again.")
    return Actor(fields.name, get(tx.connection, fields.name, lock=True).role)


def change(tx: Transaction, actor: Actor, name: str, fields: UserChange) -> User:
    actor.require_admin()
    values = fields.model_dump(exclude_unset=True)
    if not values:
        raise nothing_given(UserChange)
    name = get(tx.connection, name).name
    if values.get("role", Role.ADMIN) != Role.ADMIN:
        _keep_an_admin(tx, name)
    tx.connection.execute(users.update().filter_by(name=name).values(values))
    audit.record(tx, "user.changed", f"Changed {name}: {_in_words(fields, set())}.", actor)
    return get(tx.connection, name)


def remove(tx: Transaction, actor: Actor, name: str) -> None:
    """Removes a user, with their tokens and sessions. Their TPUs stay, and still expire."""
    actor.require_admin()
    name = get(tx.connection, name).name
    _keep_an_admin(tx, name)
    revocation.revoke(tx.connection, tokens.c.user == name)
    tx.connection.execute(users.delete().filter_by(name=name))
    insert_if_new(tx.connection, removed_users, {"name": name})
    audit.record(tx, "user.removed", f"Removed {name}.", actor)


def _was_removed(tx: Transaction, name: str) -> bool:
    return tx.connection.scalar(select(removed_users).filter_by(name=name)) is not None


def _keep_an_admin(tx: Transaction, leaving: str) -> None:
    # The locks keep two admins from removing each other at once.
    admins = select(users.c.name).filter_by(role=Role.ADMIN).order_by(users.c.name).with_for_update()
    if tx.connection.scalars(admins).all() == [leaving]:
        raise Conflict(f"{leaving} is the last admin. Make another user an admin first.")


def _in_words(fields: UserChange, always: set[str]) -> str:
    values = fields.model_dump(include=(fields.model_fields_set | always) - {"name"})
    return ", ".join(f"{name} {'unset' if value is None else value}" for name, value in values.items())
