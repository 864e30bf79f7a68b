"""What the service says about a TPU."""

from datetime import datetime
from enum import StrEnum
from typing import Generic, TypeVar

from pydantic import ConfigDict

from tpuyard.models.fields import Reply
from tpuyard.models.request import TpuRequest

Item = TypeVar("Item")


class State(StrEnum):
    PENDING = "pending"
    PROVISIONING = "provisioning"
    READY = "ready"
    CHANGING = "changing"
    STOPPED = "stopped"
    DELETING = "deleting"
    DELETED = "deleted"
    FAILED = "failed"
    RELEASED = "released"

    @property
    def ended(self) -> bool:
        return self in (State.DELETED, State.FAILED, State.RELEASED)


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (JobState.QUEUED, JobState.RUNNING)


class Endpoint(Reply):
    """One host."""

    ip_address: str
    port: int
    external_ip: str | None = None
    instance: str | None = None
    """The name of its VM, on Compute Engine. There `port` is 0."""


class Symptom(Reply):
    type: str
    details: str
    worker_id: str
    created_at: datetime


class Maintenance(Reply):
    type: str
    status: str
    can_reschedule: bool
    window_start_time: str
    window_end_time: str


class Node(Reply):
    name: str
    """Google's full resource name."""
    state: str
    endpoints: list[Endpoint] = []
    health: str | None = None
    health_description: str | None = None
    symptoms: list[Symptom] = []
    upcoming_maintenance: Maintenance | None = None


class HostResult(Reply):
    """How the command ended on one host."""

    node: str
    worker: int
    exit_status: int
    output: str | None = None
    """The end of its output; shown to the owner and admins."""


class StoredRequest(TpuRequest):
    """The request, with defaults filled in. Secrets are shown to the owner and admins alone."""

    model_config = ConfigDict(extra="ignore")


class Tpu(Reply):
    id: str
    name: str
    owner: str
    state: State
    reason: str | None
    """A short code for why it is in this state."""
    message: str
    """What it is waiting for, or how it ended, with Google's words."""
    request: StoredRequest
    actions: list[str] = []
    """What it can be asked to do now, such as `stop` or `reset`."""
    zone: str | None
    accelerator_type: str | None = None
    """What it got, or null while it has nothing."""
    provisioning_model: str | None = None
    project: str | None = None
    runtime_version: str | None = None
    accelerator_types: list[str] = []
    """What it got, or while it has nothing, each one that it may get."""
    provisioning_models: list[str] = []
    projects: list[str] = []
    position: int | None = None
    """Its place in line from 1, while it waits for a limit, for the rate of creates or to try a zone."""
    nodes: list[Node]
    created_at: datetime
    ready_at: datetime | None
    """When we first saw it ready."""
    expires_at: datetime | None
    ends_by: datetime | None = None
    """When Google would end it without us, or null if nothing would."""
    offer_ends_at: datetime | None = None
    """When its offer ends: it expires by then. While it waits, the first end of those it may get."""
    ended_at: datetime | None
    next_try_at: datetime | None
    results: list[HostResult]
    """The hosts on which the command has ended."""
    estimated_cost: float | None
    """US dollars so far; null if a price is unknown."""
    estimated_hourly_cost: float | None
    """US dollars an hour, as it runs now; null if a price is unknown."""
    hourly_price: float | None = None
    """The same for the hardware that it got alone, without the losers of a race that are still going."""

    def message_with_place(self) -> str:
        return f"{self.message} It is number {self.position} in line." if self.position else self.message


class Attempt(Reply):
    """One node or queued resource that was asked for on a TPU's behalf."""

    id: str
    name: str
    zone: str
    accelerator_type: str | None = None
    provisioning_model: str | None = None
    phase: str
    outcome: str | None
    message: str | None
    created_at: datetime
    ready_at: datetime | None
    closed_at: datetime | None
    estimated_cost: float | None


class Operation(Reply):
    name: str
    """Google's name for the long-running operation."""
    verb: str
    done: bool
    error: str | None


class Job(Reply):
    id: str
    tpu_id: str
    kind: str
    """`provision`, `teardown` or an action, such as `stop`."""
    state: JobState
    tries: int
    error: str | None
    operations: list[Operation]
    created_at: datetime
    ended_at: datetime | None


class Accepted(Reply):
    tpu: Tpu
    job: Job
    warnings: list[str] = []
    """For a new TPU: an offer that may end first, a low budget, or a callback that cannot arrive."""


class Event(Reply):
    id: int
    tpu_id: str | None
    at: datetime
    type: str
    actor: str
    """The user, hook or cleanup rule that caused it, or `tpuyard`."""
    message: str


class GuestAttribute(Reply):
    node: str
    worker: int
    namespace: str
    key: str
    value: str


class Page(Reply, Generic[Item]):
    items: list[Item]
    next: str | None = None
    """Pass as `cursor` for the next page."""


class Problem(Reply):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: dict[str, str] = {}
    """What is wrong with each field."""
