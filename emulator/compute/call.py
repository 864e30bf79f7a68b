"""One call to Compute Engine."""

from dataclasses import dataclass

from emulator.errors import ApiError
from emulator.faults import Fault, Faulty
from emulator.http import Json

INSTANCES, GROUPS = "instances", "instanceGroupManagers"
TEMPLATES, POLICIES = "instanceTemplates", "resourcePolicies"


@dataclass
class Request:
    method: str
    origin: str
    project: str
    scope: str  # zones/ZONE or regions/REGION, or "" for the whole project.
    collection: str
    id: str
    query: dict[str, str]
    body: Json

    @property
    def parent(self) -> str:
        return f"projects/{self.project}/{self.scope}"

    @property
    def name(self) -> str:
        """What the call is about: for a create, the thing to be made."""
        return f"{self.parent}/{self.collection}/{self.id or self.body.get('name', '')}".rstrip("/")

    @property
    def zone(self) -> str:
        return self.scope.removeprefix("zones/") if self.scope.startswith("zones/") else ""

    def link(self, name: str) -> str:
        return f"{self.origin}/compute/v1/{name}"


@dataclass
class ComputeCall(Request, Faulty):
    fault: Fault | None = None
    error: ApiError | None = None  # The fault's.
