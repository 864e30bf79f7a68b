"""What the cloud holds, as plain values. A node and a queued resource look alike from here on."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from orchestrator.cloud.errors import Failure
from tpuyard.models.tpus import Node

INSTALLATION_LABEL = "tpuyard-installation"
ATTEMPT_LABEL = "tpuyard-attempt"
OWNER_LABEL = "tpuyard-owner"
# A queued resource has these as metadata too, since Google may leave the labels out of its replies.
MAKER_KEYS = (INSTALLATION_LABEL, ATTEMPT_LABEL)
RELEASED_LABEL = "tpuyard-released"

INTERRUPTIBLE = ("spot", "preemptible")
"""The provisioning models whose hardware Google may take back at any time."""


class Kind(StrEnum):
    NODE = "node"
    QUEUED = "queued_resource"
    V1_NODE = "v1_node"


class Address(NamedTuple):
    project: str
    zone: str
    kind: Kind
    name: str
    node_names: tuple[str, ...]

    @property
    def parent(self) -> str:
        return f"projects/{self.project}/locations/{self.zone}"

    @property
    def path(self) -> str:
        """Google's full resource name."""
        if self.kind == Kind.QUEUED:
            return f"{self.parent}/queuedResources/{self.name}"
        return self.node_path(self.name)

    def node_path(self, name: str) -> str:
        return f"{self.parent}/nodes/{name}"


def last_part(path: str) -> str:
    """Replies mix project ids and numbers, so only the last part of a name can be compared."""
    return path.rpartition("/")[2]


class Condition(StrEnum):
    QUEUED = "queued"
    BUSY = "busy"  # being built, changed or repaired, or in a state that we do not know
    READY = "ready"
    STOPPED = "stopped"
    DOWN = "down"  # ended by Google, which often brings it back
    DEAD = "dead"
    LEAVING = "leaving"


@dataclass(frozen=True)
class Resource:
    """A node, or a queued resource with those of its nodes that exist."""

    uid: str | None
    """Tells two resources of one name apart. None for nodes that outlived their queued resource."""
    state: str
    condition: Condition
    labels: dict[str, str]
    accelerator_type: str
    provisioning_model: str
    created_at: datetime
    nodes: tuple[Node, ...]
    node_uids: tuple[str, ...]
    failure: Failure | None = None
    ended_by_user: bool = False
    marks: tuple[str, ...] = ()
    """Each node's `RELEASED_LABEL`, or an empty text."""

    @property
    def deleted_outside(self) -> bool:
        """Somebody is deleting it. It matters only while we have not asked for that ourselves."""
        return self.condition == Condition.LEAVING or (
            self.condition == Condition.DEAD and self.ended_by_user
        )

    @property
    def billed_nodes(self) -> int:
        return sum(node.state in ("READY", "RESTARTING", "REIMAGING", "REPAIRING") for node in self.nodes)


class Edit(NamedTuple):
    """A change to some of a node's labels, metadata, tags and description, as we had and want each."""

    before: dict[str, Any]
    after: dict[str, Any]


class Sighting(NamedTuple):
    """What one read found under a name. It need not be ours."""

    resource: Resource | None
    digest: str


@dataclass(frozen=True)
class Progress:
    """A long-running operation, as last read."""

    name: str
    done: bool
    failure: Failure | None = None
    made: str | None = None
    """The uid of the resource that it produced."""
