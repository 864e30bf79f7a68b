"""Which secrets a user has. Their values are for `orchestrator.runs.secrets` alone."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from orchestrator.db.tables.secrets import secrets
from orchestrator.model.errors import Invalid


def require(connection: Connection, owner: str, names: Collection[str]) -> None:
    """Refuses a request that names a secret which its owner does not have."""
    stored = connection.scalars(select(secrets.c.name).filter_by(owner=owner)).all()
    if absent := [name for name in names if name not in stored]:
        raise Invalid({"secrets": missing(owner, absent[0])})


def missing(owner: str, name: str) -> str:
    return f"{owner} has no secret {name}: store it with `tpuyard secrets set {name}`"
