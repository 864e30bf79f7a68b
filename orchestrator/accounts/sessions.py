"""Signed-in browsers. The cookie holds a secret whose row can be taken away."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from orchestrator.accounts import tokens
from orchestrator.db.tables import people
from orchestrator.db.tables.people import sessions, users
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor

LIFETIME = timedelta(days=14)

_OPEN = (
    select(users.c.name, users.c.role, people.tokens.c.expires_at)
    .select_from(sessions.join(users).outerjoin(people.tokens, sessions.c.token_id == people.tokens.c.id))
    .where(sessions.c.digest == bindparam("digest"), sessions.c.expires_at > bindparam("now"))
)


def authenticate(connection: Connection, secret: str, now: datetime) -> Actor | None:
    found = connection.execute(_OPEN, {"digest": tokens.digest(secret), "now": now}).first()
    return Actor(found.name, found.role, until=found.expires_at) if found else None


def start_with_token(tx: Transaction, token: str) -> str | None:
    """The secret of a session that lasts no longer than the token. None if the token does not work."""
    found = tokens.working(tx.connection, token, tx.now)
    return _start(tx, found.user, found.id, found.expires_at) if found else None


def start_for(tx: Transaction, actor: Actor) -> str:
    """The secret of a session for somebody whom the caller has identified."""
    return _start(tx, actor.name, None, None)


def end(tx: Transaction, secret: str) -> None:
    tx.connection.execute(sessions.delete().filter_by(digest=tokens.digest(secret)))


def _start(tx: Transaction, user: str, token_id: str | None, latest: datetime | None) -> str:
    tx.connection.execute(sessions.delete().where(sessions.c.expires_at <= tx.now))
    secret, expires_at = tokens.generate(), tx.now + LIFETIME
    tx.connection.execute(
        sessions.insert().values(
            digest=tokens.digest(secret),
            user=user,
            token_id=token_id,
            expires_at=min(expires_at, latest or expires_at),
        )
    )
    return secret
