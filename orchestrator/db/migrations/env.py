from typing import Literal

from alembic import context
from sqlalchemy import TypeDecorator
from sqlmodel import SQLModel

import orchestrator.db.tables  # noqa: F401


def plain_type(kind: str, item: object, _: object) -> str | Literal[False]:
    """A migration names only SQL's own types, so that it still runs after ours have changed."""
    return f"sa.{item.impl_instance!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_as_batch=True,
    render_item=plain_type,
)
context.run_migrations()
