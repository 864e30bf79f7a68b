"""Users, their credentials, and what they may ask for."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from orchestrator.db.tables.columns import Choice, Json, Record, column, table_of
from tpuyard.models.people import Role


class UserRow(SQLModel, table=True):
    __tablename__ = "users"

    name: str = Field(primary_key=True)
    role: Role = column(Choice(Role))
    max_chips: int | None = None
    max_ttl: str | None = None
    budget: float | None = None
    budget_notice: str | None = None  # the month and the budget of the last notice that it was running low
    created_at: datetime
    notify_url: str | None = None
    notify_events: list[str] | None = column(Json(list[str]), default=None)  # None: all
    console_url: str | None = None  # where they reached us, for links while there is no public address
    ssh_keys: list[str] = column(Json(list[str]), default_factory=list)


class RemovedUserRow(SQLModel, table=True):
    """A name that only an admin can bring back."""

    __tablename__ = "removed_users"

    name: str = Field(primary_key=True)


class TokenRow(SQLModel, table=True):
    __tablename__ = "tokens"

    id: str = Field(primary_key=True)
    digest: str = Field(unique=True)
    user: str = Field(foreign_key="users.name", ondelete="CASCADE", index=True)
    name: str
    created_at: datetime
    expires_at: datetime | None = None


class RevokedTokenRow(SQLModel, table=True):
    """A token that no setting can bring back."""

    __tablename__ = "revoked_tokens"

    digest: str = Field(primary_key=True)


class SessionRow(SQLModel, table=True):
    """A signed-in browser. It ends with its user, and with the token that signed it in."""

    __tablename__ = "sessions"

    digest: str = Field(primary_key=True)
    user: str = Field(foreign_key="users.name", ondelete="CASCADE", index=True)
    token_id: str | None = Field(foreign_key="tokens.id", ondelete="CASCADE", index=True)
    expires_at: datetime = Field(index=True)


class OfferRecord(Record):
    id: str = Field(primary_key=True)
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str
    max_chips: int | None = None
    price: float | None = None
    name: str | None = None
    until: datetime | None = None

    def has_ended(self, now: datetime) -> bool:
        return self.until is not None and self.until <= now


class OfferRow(OfferRecord, table=True):
    __tablename__ = "offers"


class UsageRow(SQLModel, table=True):
    """The sum of the claims of one owner's TPUs in one pool, with a column for each kind of claim."""

    __tablename__ = "usage"

    owner: str = Field(primary_key=True)
    project: str = Field(primary_key=True)
    zone: str = Field(primary_key=True)
    accelerator_type: str = Field(primary_key=True)
    provisioning_model: str = Field(primary_key=True)
    reserved: int = Field(sa_type=BigInteger)
    held: int = Field(sa_type=BigInteger)
    spare: int = Field(sa_type=BigInteger)


class DefaultsRow(SQLModel, table=True):
    __tablename__ = "defaults"

    row: int = Field(default=1, primary_key=True)  # there is at most one
    max_chips: int | None = None
    max_ttl: str | None = None
    budget: float | None = None
    offers_changed_at: datetime | None = None  # the last change to what an offer covers, costs or lasts
    request: dict[str, Any] = column(Json(dict[str, Any]))
    offer_removed: bool = False  # from then on, having no offers no longer opens the project to members


users = table_of(UserRow)
removed_users = table_of(RemovedUserRow)
tokens = table_of(TokenRow)
revoked_tokens = table_of(RevokedTokenRow)
sessions = table_of(SessionRow)
offers = table_of(OfferRow)
usage = table_of(UsageRow)
defaults = table_of(DefaultsRow)
