"""What is known about one TPU. The rules work on these plain records; `core` makes tables of them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Integer
from sqlmodel import Field

from orchestrator.db.tables.columns import Choice, Json, Record, RequestJson, column
from orchestrator.model.candidate import Candidate
from orchestrator.model.claims import Claim
from orchestrator.model.failure import Cause, Failure
from orchestrator.model.login import Login
from orchestrator.model.money import Commitment, Meter
from orchestrator.model.reports import NodeReport
from orchestrator.model.resource import Address, Resource
from orchestrator.model.runs import Contact, Stay
from orchestrator.model.waits import Wait
from orchestrator.model.wakeups import Queue
from tpuyard.models.request import STARTUP_SCRIPT_KEY
from tpuyard.models.tpus import HostResult, JobState, State, StoredRequest


@dataclass(frozen=True)
class Setback:
    """A candidate's latest failure for this TPU."""

    at: datetime
    message: str
    final: bool
    """Whether it is ruled out, or only goes last."""


@dataclass(frozen=True)
class Switch:
    """A stop or a start that a TPU's own schedule has next."""

    at: datetime
    action: str
    warned: bool = False


class TpuRecord(Record):
    id: str = Field(primary_key=True)
    name: str
    owner: str
    project: str
    request: StoredRequest = column(RequestJson(StoredRequest))
    candidates: tuple[Candidate, ...] = column(Json(tuple[Candidate, ...]))
    created_at: datetime
    cost: float | None = Field(default=0, nullable=True)  # charged so far

    # What we tell people.
    state: State = column(Choice(State), default=State.PENDING)
    reason: str | None = None
    message: str = ""
    zone: str | None = None
    next_try_at: datetime | None = None

    # When it needs a worker, and which worker may call Google for it.
    due_at: datetime | None = None
    queue: Queue = column(Choice(Queue), default=Queue.CREATES)
    fence: int = 0  # counts the leases, so that a worker can tell whether its own is the latest
    lease_until: datetime | None = None
    held: bool = False  # restored from a backup, so nothing happens by itself
    downtime_counted: float = 0  # the service's total downtime when its wait or its warning began

    # Its chips. `placement/turns.py` explains these.
    admitted: tuple[int, ...] = column(Json(tuple[int, ...]), default=())  # candidates' ranks
    claims: tuple[Claim, ...] = column(Json(tuple[Claim, ...]), default=())
    hedging: bool = False
    must_withdraw: bool = False  # its hedges, since an admitted request needs their room

    # Its money. `tpus/indexes.py` keeps the sums of its meters and its commitment.
    terms: str = ""  # a digest of the offers by which it was last priced
    budgeted_hourly: float | None = None  # new hardware may cost this without another look at the budget
    meters: tuple[Meter, ...] = column(Json(tuple[Meter, ...]), default=())
    commitment: Commitment | None = column(Json(Commitment), default=None)
    offer_ends_at: datetime | None = None  # it expires by then

    login: Login | None = column(Json(Login), default=None)  # the ssh keys that its hosts get

    # Getting hardware.
    most_attempts: int = 1  # at once
    got: int | None = None  # the rank of the candidate that is, or last was, its hardware
    wait_until: datetime | None = None
    retry_at: datetime | None = None
    failures: int = 0
    last_answer: str | None = None
    outage: Cause | None = column(Choice(Cause), default=None)  # why Google cannot be asked
    outage_since: datetime | None = None
    setbacks: dict[int, Setback] = column(Json(dict[int, Setback]), default_factory=dict)  # by rank
    waits: tuple[Wait, ...] = column(Json(tuple[Wait, ...]), default=())  # the waitlists that it is on
    turns: tuple[Wait, ...] = column(Json(tuple[Wait, ...]), default=())  # those on which its turn has come
    early_preemptions: int = 0  # in a row

    # Keeping it.
    ttl_seconds: float | None
    ready_at: datetime | None = None
    expires_at: datetime | None = None
    warned: bool = False
    heartbeat_at: datetime | None = None
    reports: dict[str, NodeReport] = column(Json(dict[str, NodeReport]), default_factory=dict)
    idle_warned_at: datetime | None = None
    silence_warned_at: datetime | None = None
    next_switch: Switch | None = column(Json(Switch), default=None)

    # Its runs. `orchestrator.runs` decides these.
    contact: Contact = column(Choice(Contact), default=Contact.NONE)
    run_id: str | None = None  # the one that is using it, or waits for it
    runs_due_at: datetime | None = None
    stay: Stay | None = column(Json(Stay), default=None)
    results: tuple[HostResult, ...] = column(Json(tuple[HostResult, ...]), default=())
    holds_secrets: bool = False
    report_seconds: float | None = None  # how often its runs need the hosts' reports to be read
    read_from: datetime | None = None  # they wait for a get by name that began at this time or later

    # Ending.
    ending: str | None = None  # the reason that it will end with
    ending_message: str | None = None
    ended_at: datetime | None = None

    @property
    def holds_scripts(self) -> bool:
        """Whether its hosts keep its startup script back until they are told that their attempt has won."""
        script = self.request.startup_script or self.request.metadata.get(STARTUP_SCRIPT_KEY)
        return bool(script) and self.contact == Contact.ORDERS and self.most_attempts > 1


class Phase(StrEnum):
    WANTED = "wanted"  # asked for, and not yet ready
    LIVE = "live"  # the TPU's hardware
    REMOVING = "removing"
    CLOSED = "closed"


class AttemptRecord(Record):
    id: str = Field(primary_key=True)
    tpu_id: str | None = Field(foreign_key="tpus.id", ondelete="SET NULL")
    job_id: str  # the provision job that asked for it
    candidate: Candidate = column(Json(Candidate))
    api: str  # these three repeat the candidate's, where a query can reach them
    project: str
    zone: str
    kind: str
    name: str
    node_names: tuple[str, ...] = column(Json(tuple[str, ...]))
    phase: Phase = column(Choice(Phase), default=Phase.WANTED)
    outcome: str | None = None  # why we gave it up
    message: str | None = None
    adopted: bool = False  # an admin took its resource over, so its labels prove nothing to the sweep
    created_at: datetime
    probe_until: datetime | None = None  # if it lasts until then, the zone has capacity again
    expected_at: datetime | None = None  # the earliest at which its build is likely to end
    queued_at: datetime | None = None  # when we first saw it wait in Google's queue
    admitted_at: datetime | None = None  # when we saw it leave Google's queue, to be built
    wait_until: datetime | None = None  # when Google drops it from its queue
    ready_at: datetime | None = None
    down_since: datetime | None = None
    disturbed_at: datetime | None = None  # when we last saw a repair, a reset or the like begin or end
    removing_since: datetime | None = None
    waits_for_build: bool = False  # Google will not delete it sooner
    closed_at: datetime | None = None

    # Its backstop. `lifecycle/backstop.py` explains it.
    backstop_at: datetime | None = None  # when its task should run
    ends_by: datetime | None = None  # when the earliest task runs that Google has confirmed
    backstop_from: datetime | None = None  # from when any task, confirmed or not, may explain its loss

    # What we last saw.
    uid: str | None = None  # the proof that a resource of this name is ours
    seen: Resource | None = column(Json(Resource), default=None)
    missing: bool = False
    digest: str | None = None
    revision: int = 0  # a list that began at an earlier revision is stale
    read_at: datetime | None = None  # our last try to get it by name
    watch_from: datetime | None = None  # when to start reading it at every poll; None while it is at rest
    trouble: str | None = None  # what we last told the owner about its health
    deleted_by_person: bool | None = None  # None until we have looked at Google's operations

    # Our creates. `lifecycle/ownership.py` explains the counts.
    create_sent_at: datetime | None = None
    unanswered_creates: int = 0
    unseen_creates: int = 0
    name_taken: bool = False

    # Any of our calls.
    delete_sent_at: datetime | None = None
    last_cause: Cause | None = column(Choice(Cause), default=None)
    operation_id: str | None = None
    failures: int = 0
    last_answer: str | None = None
    retry_at: datetime | None = None

    price: float | None = None
    billed_nodes: int = 0
    billed_since: datetime | None = None
    cost: float | None = Field(default=0, nullable=True)

    @property
    def address(self) -> Address:
        return Address(self.project, self.zone, self.kind, self.name, self.node_names)

    @property
    def resource(self) -> Resource | None:
        """Our resource, if the last read found it."""
        return None if self.missing else self.seen


class JobRecord(Record):
    id: str = Field(primary_key=True)
    tpu_id: str = Field(foreign_key="tpus.id", ondelete="CASCADE")
    kind: str
    arguments: dict[str, Any] = column(Json(dict[str, Any]), default_factory=dict)
    state: JobState = column(Choice(JobState), default=JobState.QUEUED)
    tries: int = 0
    error: str | None = None
    created_at: datetime
    ended_at: datetime | None = None

    # An action's progress.
    nodes_done: int = 0
    unanswered: bool = False
    operation_id: str | None = None
    retry_at: datetime | None = None


class OperationRecord(Record):
    id: str = Field(primary_key=True)
    job_id: str = Field(foreign_key="jobs.id", ondelete="CASCADE", index=True)
    tpu_id: str
    api: str
    name: str
    verb: str
    created_at: datetime
    done: bool = False
    failure: Failure | None = column(Json(Failure), default=None)
    made: str | None = None
    reads: int = 0
    due_at: datetime | None = None


class EventRecord(Record):
    id: int | None = Field(
        default=None,
        primary_key=True,
        sa_type=BigInteger().with_variant(Integer, "sqlite"),
    )
    tpu_id: str | None = Field(foreign_key="tpus.id", ondelete="CASCADE")  # None: about the installation
    at: datetime = Field(index=True)
    type: str
    actor: str
    message: str


class ChargeRecord(Record):
    """A stretch of time for which an attempt was billable."""

    id: str = Field(primary_key=True)
    owner: str
    labels: dict[str, str] = column(Json(dict[str, str]))
    accelerator_type: str | None
    offer: str | None
    started_at: datetime
    ended_at: datetime
    chips: int
    hourly: float | None
    list_hourly: float | None


class CallbackRecord(Record):
    """An event on its way to one receiver. The row goes once it has arrived, or is given up."""

    id: str = Field(primary_key=True)
    tpu_id: str | None = Field(foreign_key="tpus.id", ondelete="CASCADE", index=True)
    url: str
    receiver: str  # the URL's host and port
    body: str
    created_at: datetime
    send_at: datetime  # not before then: it is being sent, or waits for its retry
    due_at: datetime | None
    tries: int = 0
    error: str | None = None
