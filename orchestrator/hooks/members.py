"""The member of a hook that names no user. Limits and offers bind it, as they would not bind an admin."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from orchestrator.accounts import users
from orchestrator.db.tables import people
from orchestrator.db.tables.hooks import hooks, members
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.people import NewUser, Role


def own_name(hook_name: str) -> str:
    return f"hook-{hook_name}"


def own_member(tx: UnitOfWork, actor: Actor, hook_name: str) -> str:
    """Adds the member, unless an earlier hook of this name left it. Returns its name."""
    name = own_name(hook_name)
    if users.add_if_new(tx, actor, NewUser(name=name, role=Role.MEMBER)):
        tx.connection.execute(members.insert().values(user=name))
    made_for_hook = tx.connection.scalar(select(members).filter_by(user=name))
    if not made_for_hook or users.get(tx.connection, name).role != Role.MEMBER:
        raise Conflict(f"There is already a user {name}. Give the hook a user, or another name.")
    return name


def hooks_of(connection: Connection, user: str) -> list[str]:
    """The names of the hooks that act as the user."""
    return list(connection.scalars(select(hooks.c.name).filter_by(user=user).order_by(hooks.c.name)))


def able_to_ask(connection: Connection, names: Collection[str]) -> set[str]:
    """Those of the users who exist and may ask for TPUs. The others' hooks can start nothing."""
    query = select(people.users.c.name).where(
        people.users.c.name.in_(names), people.users.c.role != Role.VIEWER
    )
    return set(connection.scalars(query))
