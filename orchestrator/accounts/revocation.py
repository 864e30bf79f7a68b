"""Revoked tokens are remembered, so that one left in TPUYARD_ADMIN_TOKEN does not return at a restart."""

from sqlalchemy import ColumnElement, Connection, select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.people import revoked_tokens, tokens


def revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    for digest in connection.scalars(tokens.delete().where(which).returning(tokens.c.digest)).all():
        insert_if_new(connection, revoked_tokens, {"digest": digest})


def is_revoked(connection: Connection, digest: str) -> bool:
    return connection.scalar(select(revoked_tokens).filter_by(digest=digest)) is not None
