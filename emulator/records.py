"""The things that the cloud remembers. Each is saved on its own, with its pending transitions."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainSerializer, PlainValidator

from emulator import protos
from emulator.errors import ApiError
from emulator.faults import Fault
from emulator.protos import Message
from emulator.world import Tier

GONE = "GONE"  # The state after the last.


def _saved_as(message_class: Message) -> PlainValidator:
    return PlainValidator(lambda text: message_class.FromString(b64decode(text)))


_AS_TEXT = PlainSerializer(lambda message: b64encode(message.SerializeToString()).decode())
NodeMessage = Annotated[Message, _saved_as(protos.Node), _AS_TEXT]
QueuedMessage = Annotated[Message, _saved_as(protos.QueuedResource), _AS_TEXT]


class Place(NamedTuple):
    """What a node asks of the world."""

    project: str
    zone: str
    type: str
    tier: Tier
    reservation: str = ""


@dataclass(kw_only=True, slots=True)
class Record:
    name: str
    timers: dict[str, float] = field(default_factory=dict)  # When each step is due.


@dataclass(kw_only=True, slots=True)
class Resource(Record):
    message: Message
    place: Place
    created_at: float
    state: str = "CREATING"
    goal: str = ""  # The state that follows a passing one.
    operation: str = ""  # The one that is running.
    held: bool = False  # Built, but kept waiting by `Cloud.hold`.
    quota: dict[str, int] = field(default_factory=dict)  # What it takes from which pool.
    capacity: dict[str, int] = field(default_factory=dict)
    views: Annotated[dict[str, Message], Field(exclude=True)] = field(default_factory=dict)


@dataclass(slots=True)
class Machines:
    """What makes a node an instance of Compute Engine, or a slice of several."""

    properties: dict[str, Any]  # The instance's body, or its template's.
    group: dict[str, Any] | None = None  # The body of a slice's managed instance group.
    parts: list[str] = field(default_factory=list)  # The group's template and policy.
    run_seconds: float | None = None
    lack: ApiError | None = None  # What it waits for while it is PENDING.
    emptied: bool = False  # Its time limit has deleted the group's VMs.

    @property
    def goes_when_preempted(self) -> bool:
        action = self.properties.get("scheduling", {}).get("instanceTerminationAction")
        return not self.group and action == "DELETE"


@dataclass(kw_only=True, slots=True)
class Part(Record):
    """An instance template or a resource policy."""

    body: dict[str, Any]
    id: int
    created_at: float
    operation: str = ""  # The one that made it.


@dataclass(kw_only=True, slots=True)
class Node(Resource):
    message: NodeMessage
    queued: str = ""
    machines: Machines | None = None
    ready_at: float | None = None
    guest_attributes: dict[int, dict[str, str]] = field(default_factory=dict)


@dataclass(kw_only=True, slots=True)
class Queued(Resource):
    message: QueuedMessage
    version: str
    serial: int
    nodes: list[str]
    valid_after: float = 0
    run_seconds: float | None = None
    build_seconds: tuple[float, float] | None = None  # If a fault sets it.
    error: ApiError | None = None  # What it will fail with.


@dataclass(kw_only=True, slots=True)
class Operation(Record):
    version: str
    verb: str
    target: str
    target_id: int = 0
    created_at: float
    request_id: str = ""
    ended_at: float | None = None
    cancel_requested: bool = False
    error: ApiError | None = None  # Kept from callers until it ends.
    node: NodeMessage | None = None
    queued: QueuedMessage | None = None


@dataclass(kw_only=True, slots=True)
class LateCall(Record):
    path: str
    request: str  # In base64, or for Compute Engine in JSON.
    flex_start_seconds: float | None = None


@dataclass(kw_only=True, slots=True)
class Task(Record):
    """A Cloud Task, which sends DELETE to its URL."""

    url: str
    account: str
    at: float  # When it next runs.
    tries: int = 0


@dataclass(kw_only=True, slots=True)
class UsedName(Record):
    """That of a task that has run or was deleted."""


@dataclass(kw_only=True, slots=True)
class Script(Record):
    """What the controls have changed."""

    rules: list[dict[str, Any]] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    holds: list[tuple[str, str, str]] = field(default_factory=list)  # Collection, zone and id patterns.


@dataclass(kw_only=True, slots=True)
class Serial(Record):
    last: int = 0
