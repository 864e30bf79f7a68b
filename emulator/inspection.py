"""Resources as plain values, for tests and benchmarks."""

from dataclasses import dataclass

from emulator.catalogue import ACCELERATORS
from emulator.records import Node, Queued


@dataclass(frozen=True)
class _Info:
    name: str
    id: str  # The last part of the name.
    project: str
    zone: str
    type: str
    tier: str
    state: str
    labels: dict[str, str]
    created_at: float


@dataclass(frozen=True)
class NodeInfo(_Info):
    uid: int  # Google's `Node.id`.
    chips: int
    ready_at: float | None  # When it first was.
    queued_resource: str  # A full name, or "".
    metadata: dict[str, str]


@dataclass(frozen=True)
class QueuedInfo(_Info):
    nodes: list[str]  # Their full names, whether or not they exist.


def describe_node(node: Node) -> NodeInfo:
    message = node.message
    return NodeInfo(
        node.name,
        node.name.rpartition("/")[2],
        *node.place[:4],
        state=node.state,
        labels=dict(message.labels),
        created_at=node.created_at,
        uid=message.id,
        chips=ACCELERATORS[node.place.type].chips,
        ready_at=node.ready_at,
        queued_resource=node.queued,
        metadata=dict(message.metadata),
    )


def describe_queued(queued: Queued) -> QueuedInfo:
    return QueuedInfo(
        queued.name,
        queued.name.rpartition("/")[2],
        *queued.place[:4],
        state=queued.state,
        labels=dict(queued.message.tpu.node_spec[0].node.labels),
        created_at=queued.created_at,
        nodes=list(queued.nodes),
    )
