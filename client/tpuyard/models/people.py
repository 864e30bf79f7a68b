"""Users, their tokens and what they may ask for."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from tpuyard.models.fields import (
    Count,
    Input,
    Lifetime,
    Reply,
    Tidy,
    Underscored,
    UserName,
    googles_type,
    matching,
)
from tpuyard.models.queries import EventQuery, PageQuery
from tpuyard.models.tpus import Event
from tpuyard.text import dollars

LOW_BUDGET = 0.8


class Role(StrEnum):
    """From the least to the most trusted."""

    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Limits(Input):
    max_chips: Count | None = None
    """The most chips that one user's TPUs may hold at once, counting slices and races."""
    max_ttl: Lifetime | None = None
    """The longest life of a TPU, extensions included."""
    budget: Annotated[float, Field(ge=0, le=1_000_000_000)] | None = None
    """US dollars a calendar month, in UTC."""


class UserChange(Limits):
    """Each field that is given replaces the user's. A limit of null gives way to the installation's."""

    role: Annotated[Role, Tidy] = Role.MEMBER


class NewUser(UserChange):
    name: UserName
    """For sign-in with OpenID Connect, the e-mail address."""


class User(Reply):
    name: str
    role: Role
    max_chips: int | None
    max_ttl: str | None
    budget: float | None = None
    created_at: datetime


class Budget(Reply):
    """A user's money this calendar month, in US dollars."""

    name: str
    budget: float | None = None
    """Their own, or else the installation's. Null if there is none."""
    spent: float = 0
    committed: float = 0
    """What their TPUs can still cost before they expire."""
    left: float | None = None
    """What is neither spent nor committed."""

    @property
    def is_low(self) -> bool:
        return bool(self.budget and self.spent + self.committed >= LOW_BUDGET * self.budget)

    def in_words(self) -> str:
        return (
            f"Of {self.name}'s budget of {dollars(self.budget or 0)} this month, "
            f"{dollars(self.spent)} is spent, {dollars(self.committed)} is committed to TPUs, "
            f"and {dollars(self.left or 0)} is left."
        )


class Me(Budget):
    """The caller, with the limits that are in force."""

    role: Role
    max_chips: int | None
    max_ttl: str | None
    chips_held: int
    project: str
    """The installation's default project."""
    emulated: bool = False
    """Whether the installation runs on an emulator, and not on Google Cloud."""
    service_accounts: list[str]
    """Those that a member may name."""
    ssh_keys: list[str] = []
    notify_url: str | None = None
    notify_events: list[str] | None = None
    """Null stands for all."""


class TokenChange(Input):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    """What it is for."""


class NewToken(TokenChange):
    user: UserName | None = None
    """By default, the caller. Only an admin may name another."""
    ttl: Lifetime = "never"
    """How long it works."""


class Token(Reply):
    id: str
    name: str
    user: str
    created_at: datetime
    expires_at: datetime | None


class IssuedToken(Token):
    token: str
    """Shown this once."""


class TokenQuery(PageQuery):
    user: UserName | None = None


Pattern = Annotated[
    str, Tidy, matching(r"[a-z0-9_.:*?-]{1,100}", "use letters, digits, - and the wildcards * and ?")
]


def _in_utc(when: datetime) -> datetime:
    if not 2000 <= when.year <= 2999:
        raise ValueError("must be a date or a time, such as 2027-03-31 or 2027-03-31T17:00-08:00")
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)


class NewOffer(Input):
    """Something that members may ask for. In a pattern, `*` stands for any text and `?` for one character."""

    project: Pattern | None = None
    """By default, the installation's."""
    zone: Pattern = "*"
    accelerator_type: Annotated[Pattern, AfterValidator(googles_type)] = "*"
    provisioning_model: Annotated[Pattern, Underscored] = "*"
    max_chips: Count | None = None
    """The most chips that everybody together may hold under this offer."""
    price: Annotated[float, Field(ge=0, le=1_000_000)] | None = None
    """US dollars for a chip-hour, in place of the list price."""
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)] | None = None
    """For people and reports. The offers of one grant can share it."""
    until: Annotated[datetime, AfterValidator(_in_utc)] | None = None
    """Its TPUs expire by then, and it then covers nothing. A date alone is that day's start, in UTC."""


class Offer(Reply):
    id: str
    project: str
    zone: str
    accelerator_type: str
    provisioning_model: str
    max_chips: int | None
    price: float | None
    name: str | None = None
    until: datetime | None = None
    ended: bool = False
    chips_held: int


class Defaults(Limits):
    """Any fields of a request but its name, and the limits of the members who have none of their own."""

    model_config = ConfigDict(extra="allow")

    @property
    def request(self) -> dict[str, Any]:
        return self.model_extra or {}


class AuditQuery(EventQuery):
    actor: Annotated[str, Tidy] | None = None
    """A user, hook or cleanup rule."""
    type: Annotated[str, Tidy] | None = None
    """A type, such as `user.removed`, or its first part, such as `user`."""
    tpu: str | None = None
    """An id or a name."""


class AuditEvent(Event):
    tpu_name: str | None
