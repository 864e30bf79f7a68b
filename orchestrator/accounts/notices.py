"""Where each user's own notices go, and which they want."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from orchestrator.accounts import audit
from orchestrator.db.tables.people import users
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid
from orchestrator.model.receivers import objection_to_url
from tpuyard.models.notices import NoticeChange

_OF_USER = select(*users.c["notify_url", "notify_events", "console_url"]).where(
    users.c.name == bindparam("name")
)


class Address(NamedTuple):
    url: str
    console: str | None
    """Where the user reached tpuyard when they chose it."""


def of(connection: Connection, name: str) -> NoticeChange:
    url, events, _ = connection.execute(_OF_USER, {"name": name}).first() or (None, None, None)
    return NoticeChange.model_construct(notify_url=url, notify_events=events)


def address(connection: Connection, name: str, type: str) -> Address | None:
    """None unless the user wants events of that type."""
    url, events, console = connection.execute(_OF_USER, {"name": name}).first() or (None, None, None)
    return Address(url, console) if url and (events is None or type in events) else None


def user_at(connection: Connection, url: str) -> str | None:
    names: list[str] = list(connection.scalars(select(users.c.name).filter_by(notify_url=url)))
    return min(names, default=None)


def change(tx: Transaction, actor: Actor, fields: NoticeChange, console: str) -> None:
    """Stores the fields that are given. The audit has no values, since a chat's address is a secret."""
    if fields.notify_url and (why := objection_to_url(fields.notify_url, tx.settings.callback_allow)):
        raise Invalid({"notify_url": f"would get nothing, since {why}"})
    if values := fields.model_dump(include=set(NoticeChange.model_fields), exclude_unset=True):
        tx.connection.execute(users.update().filter_by(name=actor.name).values(**values, console_url=console))
        audit.record(tx, "user.changed", f"Changed {actor.name}: {', '.join(values)}.", actor)
