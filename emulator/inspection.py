"""What tests and benchmarks can see, as plain values. Each method is also `GET /control/<method>`."""

from collections import defaultdict
from dataclasses import dataclass, replace

from pydantic import validate_call

from emulator.catalogue import ACCELERATORS
from emulator.engine import Engine
from emulator.records import Node, Queued, Task
from emulator.state import Event, State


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


class Inspection(Engine):
    @validate_call
    def calls(self) -> dict[str, int]:
        """How many calls of each method have arrived, failed ones too. In Python, a missing one counts 0."""
        with self._present() as state:
            return state.calls.copy()

    @validate_call
    def nodes(self) -> list[NodeInfo]:
        """Every node that exists, in order of name. An instance of Compute Engine, or a slice, is one."""
        with self._present() as state:
            return [_describe_node(node) for node in state.nodes]

    @validate_call
    def queued_resources(self) -> list[QueuedInfo]:
        """Every queued resource that exists, in order of name."""
        with self._present() as state:
            return [_describe_queued(each) for each in state.queued]

    @validate_call
    def parts(self) -> list[str]:
        """The full name of every instance template and resource policy."""
        with self._present() as state:
            return [part.name for part in state.parts]

    @validate_call
    def tasks(self) -> list[Task]:
        """Every Cloud Task that is yet to succeed, in order of name."""
        with self._present() as state:
            return [replace(task, timers={}) for task in state.tasks]

    @validate_call
    def history(self, start: int = 0) -> list[Event]:
        """Calls and changes of state in order, from the `start`th on. Needs `World(history=True)`."""
        with self._present() as state:
            return _history(state)[start:]

    @validate_call
    def chip_hours(self) -> dict[str, float]:
        """Chip-hours spent in READY so far, by node name. Needs `World(history=True)`."""
        with self._present() as state:
            hours = defaultdict[str, float](float)
            ready: dict[str, Event] = {}
            for event in _history(state):
                if event.chips and (since := ready.pop(event.name, None)):
                    hours[event.name] += since.chips * (event.time - since.time) / 3600
                if event.what == "READY":
                    ready[event.name] = event
            for since in ready.values():
                hours[since.name] += since.chips * (state.now - since.time) / 3600
            return dict(hours)


def _history(state: State) -> list[Event]:
    if not state.world.history:
        raise ValueError("This world keeps no history: set history = true")
    return state.history


def _describe_node(node: Node) -> NodeInfo:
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


def _describe_queued(queued: Queued) -> QueuedInfo:
    return QueuedInfo(
        queued.name,
        queued.name.rpartition("/")[2],
        *queued.place[:4],
        state=queued.state,
        labels=dict(queued.message.tpu.node_spec[0].node.labels),
        created_at=queued.created_at,
        nodes=list(queued.nodes),
    )
