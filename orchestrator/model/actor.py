"""Who is asking."""

from dataclasses import dataclass, field
from datetime import datetime

from orchestrator.model.errors import Forbidden
from tpuyard.models.people import Role


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    via: str | None = None
    """The hook, cleanup rule or server command that acts in this user's name."""
    until: datetime | None = field(default=None, compare=False)
    """When the token expires with which they called or signed in."""

    def __str__(self) -> str:
        return self.via or self.name

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def may_change(self, owner: str) -> bool:
        return self.is_admin or (self.role == Role.MEMBER and self.name == owner)

    def may_see_secrets(self, owner: str) -> bool:
        return self.is_admin or self.name == owner

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("Only an admin may do this.")


SERVICE = Actor("tpuyard", Role.ADMIN)
