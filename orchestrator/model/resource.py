"""What the cloud holds, in the same terms whichever API made it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from orchestrator.model.failure import Failure
from tpuyard.models.tpus import Node

INSTALLATION_LABEL = "tpuyard-installation"
ATTEMPT_LABEL = "tpuyard-attempt"
OWNER_LABEL = "tpuyard-owner"
RELEASED_LABEL = "tpuyard-released"
MAKER_KEYS = (INSTALLATION_LABEL, ATTEMPT_LABEL)
"""The labels that say who made a resource."""

INTERRUPTIBLE = ("spot", "preemptible")
"""The provisioning models whose hardware Google may take back at any time."""


class Address(NamedTuple):
    """Where a resource is, or would be. Only `backends` knows what a kind means."""

    project: str
    zone: str
    kind: str
    name: str
    node_names: tuple[str, ...]

    @property
    def parent(self) -> str:
        return f"projects/{self.project}/locations/{self.zone}"


def last_part(path: str) -> str:
    """The short name in a path. Replies mix project ids and numbers, so only this part can be compared."""
    return path.rpartition("/")[2]


class Condition(StrEnum):
    SUBMITTED = "submitted"  # on its way into Google's queue
    QUEUED = "queued"
    BUSY = "busy"  # being built, changed or repaired, or in a state that we do not know
    READY = "ready"
    STOPPED = "stopped"
    DOWN = "down"  # ended by Google, which often brings it back
    DYING = "dying"  # lost for good, and Google has yet to say why
    DEAD = "dead"
    LEAVING = "leaving"  # being deleted

    @property
    def is_waiting(self) -> bool:
        return self in (Condition.SUBMITTED, Condition.QUEUED)

    @property
    def is_steady(self) -> bool:
        """Whether it stays so until somebody changes it."""
        return self in (Condition.READY, Condition.STOPPED)

    @property
    def is_lost(self) -> bool:
        return self in (Condition.DYING, Condition.DEAD, Condition.LEAVING)


@dataclass(frozen=True)
class Trouble:
    """Something about a TPU that its owner should know."""

    reason: str
    message: str


@dataclass(frozen=True)
class Resource:
    """What one create made: a node for each slice, and whatever holds them together."""

    uid: str | None
    """Tells two resources of one name apart. None for nodes that outlived what held them together."""
    state: str
    """Google's word, for people to read. The rules go by `condition`."""
    condition: Condition
    labels: dict[str, str]
    accelerator_type: str
    provisioning_model: str
    created_at: datetime
    nodes: tuple[Node, ...]
    node_uids: tuple[str, ...]
    node_conditions: tuple[Condition, ...] = ()
    marks: tuple[str, ...] = ()
    """Each node's `RELEASED_LABEL`, or an empty text."""
    billed_nodes: int = 0
    failure: Failure | None = None
    ended_by_user: bool = False
    trouble: Trouble | None = None
    refuses_deletion: bool = False
    """Whether Google is building it, and will not delete it until that is done."""
    ends_at: datetime | None = None
    """When Google ends it, whatever we do."""
    id_paths: tuple[str, ...] = ()
    """What a delete would remove now, by id, where Google takes one. No namesake can answer to these."""

    def is_deleted_by_id(self, failures: int) -> bool:
        """After a failure a delete goes by name, since Google documents ids for only some calls."""
        return bool(self.id_paths) and not failures

    @property
    def deleted_outside(self) -> bool:
        """Whether somebody is deleting it. That matters only while we have not asked for it ourselves."""
        return self.condition == Condition.LEAVING or (self.condition.is_lost and self.ended_by_user)

    @property
    def unready_states(self) -> list[str]:
        """Google's words for the nodes that are not ready."""
        pairs = zip(self.nodes, self.node_conditions, strict=False)
        return [node.state for node, condition in pairs if condition != Condition.READY]


class Observation(NamedTuple):
    """What one read found under a name. It need not be ours."""

    resource: Resource | None
    digest: str
    """Changes whenever the resource does."""
    google_time: datetime | None = None


class Found(NamedTuple):
    address: Address
    resource: Resource


class Edit(NamedTuple):
    """A change to some of a node's labels, metadata, tags and description, as we had and want each."""

    before: dict[str, Any]
    after: dict[str, Any]

    def applied(self, field: str, now: Any) -> Any:
        """The field's new value, given what it is now. Keys and tags that we never set stay as they are."""
        before, after = self.before.get(field, {}), self.after[field]
        if field == "description":
            return after
        if field == "tags":
            return list(dict.fromkeys([*after, *(tag for tag in now if tag not in before)]))
        kept = {key: value for key, value in now.items() if key in after or key not in before}
        changed = {key: value for key, value in after.items() if before.get(key) != value}
        return after | kept | changed


@dataclass(frozen=True)
class OperationStatus:
    """A long-running operation, as last read."""

    name: str
    done: bool
    failure: Failure | None = None
    made: str | None = None
    """The uid of the resource that it produced."""
