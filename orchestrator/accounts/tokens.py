"""Bearer tokens. Only a digest of each is stored."""

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, or_, select

from orchestrator.accounts import audit, revocation, users
from orchestrator.context import Context
from orchestrator.db import paging
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables import people
from orchestrator.db.tables.people import tokens
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import CannotStart, Forbidden, Invalid, NotFound
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.people import IssuedToken, NewToken, NewUser, Role, Token, TokenChange, TokenQuery
from tpuyard.models.tpus import Page

FIRST_ADMIN = "admin"
_CONFIGURED = "tok_0"  # the id of the token that the installation is started with
_AT_START = Actor(FIRST_ADMIN, Role.ADMIN, via="server:start")

_UNEXPIRED = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > bindparam("now"))
_WORKING = (
    select(tokens.c.id, tokens.c.expires_at, tokens.c.user, people.users.c.role)
    .join(people.users)
    .where(tokens.c.digest == bindparam("digest"), _UNEXPIRED)
)


class WorkingToken(NamedTuple):
    id: str
    expires_at: datetime | None
    user: str
    role: Role


_OF_ADMINS = select(tokens.c.id).join(people.users).where(people.users.c.role == Role.ADMIN, _UNEXPIRED)


def generate() -> str:
    """A new token. Its prefix lets secret scanners recognise it."""
    return f"tpy_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    # 256 random bits need no slow hash.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def working(connection: Connection, token: str, now: datetime) -> WorkingToken | None:
    """The stored token, unless it is unknown, revoked or expired."""
    row = connection.execute(_WORKING, {"digest": digest(token), "now": now}).first()
    return WorkingToken(*row) if row else None


def authenticate(connection: Connection, token: str, now: datetime) -> Actor | None:
    found = working(connection, token, now)
    return Actor(found.user, found.role, until=found.expires_at) if found else None


def issue(tx: Transaction, actor: Actor, fields: NewToken) -> IssuedToken:
    """Makes a token, which expires no later than the token of its maker."""
    user = fields.user or actor.name
    if user != actor.name and not actor.is_admin:
        raise Forbidden("Only an admin may make a token for another user.")
    try:
        users.get(tx.connection, user, lock=True)
    except NotFound as refusal:
        raise Invalid({"user": str(refusal)}) from None
    wanted_end = None if fields.ttl == NEVER else tx.now + parse_duration(fields.ttl)
    issued = IssuedToken(
        id=tx.new_id("tok"),
        name=fields.name,
        user=user,
        created_at=tx.now,
        expires_at=min(filter(None, [wanted_end, actor.until]), default=None),
        token=generate(),
    )
    row = issued.model_dump(exclude={"token"}) | {"digest": digest(issued.token)}
    tx.connection.execute(tokens.insert(), row)
    audit.record(tx, "token.issued", f"Made the token {fields.name!r} for {user}.", actor)
    return issued


def get(connection: Connection, actor: Actor, token_id: str) -> Token:
    if row := connection.execute(_seen_by(actor).filter_by(id=token_id)).first():
        return Token(**row._asdict())
    raise NotFound("There is no token with that id.")  # not repeated, in case it is the token itself


def page(connection: Connection, actor: Actor, wanted: TokenQuery) -> Page[Token]:
    """Newest first."""
    query = _seen_by(actor).filter_by(**wanted.model_dump(include={"user"}, exclude_none=True))
    rows = connection.execute(paging.newest_first(query, tokens.c.id, wanted))
    return paging.page([Token(**row._asdict()) for row in rows], wanted, lambda token: token.id)


def rename(tx: Transaction, actor: Actor, token_id: str, fields: TokenChange) -> Token:
    token = get(tx.connection, actor, token_id)
    tx.connection.execute(tokens.update().filter_by(id=token_id).values(name=fields.name))
    audit.record(
        tx, "token.changed", f"Renamed the token {token.name!r} of {token.user} to {fields.name!r}.", actor
    )
    return token.model_copy(update={"name": fields.name})


def revoke(tx: Transaction, actor: Actor, token_id: str) -> None:
    token = get(tx.connection, actor, token_id)
    revocation.revoke(tx.connection, tokens.c.id == token_id)
    audit.record(tx, "token.revoked", f"Revoked the token {token.name!r} of {token.user}.", actor)


def ensure_admin(context: Context, token: str) -> bool:
    """Makes that text a token of `admin`, in place of the one set this way before. False if revoked."""
    if not token.strip() or not (token.isascii() and token.strip().isprintable()):
        raise CannotStart("TPUYARD_ADMIN_TOKEN must be printable ASCII text.")
    with context.transaction() as tx:
        if revocation.is_revoked(tx.connection, digest(token)):
            return False
        users.add_if_new(tx, _AT_START, NewUser(name=FIRST_ADMIN, role=Role.ADMIN))
        row = {"id": _CONFIGURED, "digest": digest(token), "user": FIRST_ADMIN}
        if tx.connection.execute(select(tokens).filter_by(**row)).first():
            return True
        tx.connection.execute(people.users.update().filter_by(name=FIRST_ADMIN).values(role=Role.ADMIN))
        replaced = or_(tokens.c.id == _CONFIGURED, tokens.c.digest == row["digest"])
        tx.connection.execute(tokens.delete().where(replaced))
        insert_if_new(tx.connection, tokens, row | {"name": "set at start", "created_at": tx.now})
        audit.record(
            tx, "token.issued", f"Set the starting token of {FIRST_ADMIN}, with the role admin.", _AT_START
        )
    return True


def admin_has_token(context: Context) -> bool:
    """Whether any admin has a token that works."""
    with context.database.read() as connection:
        return connection.scalar(_OF_ADMINS.limit(1), {"now": context.clock()}) is not None


def is_last_of_admins(connection: Connection, token_id: str, now: datetime) -> bool:
    """Whether it is the only working token that any admin has."""
    return connection.scalars(_OF_ADMINS.limit(2), {"now": now}).all() == [token_id]


def is_only_admin_with_one(connection: Connection, user: str, now: datetime) -> bool:
    """Whether the user is the only admin who has a working token."""
    holders = _OF_ADMINS.with_only_columns(tokens.c.user).distinct()
    return connection.scalars(holders.limit(2), {"now": now}).all() == [user]


def _seen_by(actor: Actor) -> paging.Query:
    return select(tokens) if actor.is_admin else select(tokens).filter_by(user=actor.name)
