"""Who gets a stray that is adopted."""

import re
from collections.abc import Callable, Mapping

from sqlalchemy import Connection, select

from orchestrator.accounts.users import actor_named
from orchestrator.db.tables.people import users
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Invalid
from tpuyard.models.cleanup import AdoptionTerms


def check(connection: Connection, terms: AdoptionTerms) -> None:
    if terms.owner and not actor_named(connection, terms.owner):
        raise Invalid({"owner": f"there is no user {terms.owner}"})


def owner_of(connection: Connection, actor: Actor, terms: AdoptionTerms, labels: Mapping[str, str]) -> str:
    check(connection, terms)
    if not terms.owner_label:
        return terms.owner or actor.name
    value = labels.get(terms.owner_label)
    named = _named_by(connection, value) if value else []
    if len(named) > 1:
        raise Conflict(f"Its label {terms.owner_label}={value} could mean {' or '.join(named)}.")
    if owner := next(iter(named), terms.owner):
        return owner
    if value:
        raise Conflict(f"Its label {terms.owner_label}={value} names no user. Add them, or give an owner.")
    raise Conflict(f"It has no label {terms.owner_label}. Give an owner.")


def _dashed(name: str) -> str:
    """A label can hold neither dots nor @, so people write - or _ for them."""
    return re.sub(r"[\W_]", "-", name)


# From the surest to the loosest: as it is, as a label can spell it, and without an address's domain.
_SPELLINGS: list[Callable[[str], str]] = [str, _dashed, lambda name: _dashed(name.partition("@")[0])]


def _named_by(connection: Connection, value: str) -> list[str]:
    names = connection.scalars(select(users.c.name).order_by(users.c.name)).all()
    matches = ([name for name in names if spelled(name) == spelled(value)] for spelled in _SPELLINGS)
    return next(filter(None, matches), [])
