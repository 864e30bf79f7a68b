"""What a rule can ask for. Rules edit the snapshot, and return everything else as these values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, ChargeRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.candidate import Candidate
from orchestrator.model.failure import Failure

Answer = TypeVar("Answer")


@dataclass
class Event:
    """An entry for the TPU's timeline."""

    type: str
    message: str
    actor: object = "tpuyard"


@dataclass
class LookAgain:
    """The rules should run again by then."""

    at: datetime


@dataclass
class CapacityReport:
    """What an attempt has shown about its zone, for other requests' benefit."""

    attempt: AttemptRecord
    status: str
    message: str | None = None


@dataclass
class Place:
    """One more attempt, for any of these candidates. Placement chooses which, and when."""

    candidates: list[Candidate]


@dataclass
class Confirm:
    """Something that cannot be undone. A list can be stale, so `then` runs only right after a get by name."""

    attempt: AttemptRecord
    then: Callable[[], "Wants"]


@dataclass
class Call(ABC, Generic[Answer]):
    """One exchange with Google.

    What `intend` writes is committed before `send`. Then `answered` or `failed` edits a newly read snapshot.
    """

    attempt: AttemptRecord

    waits_out_backoff: ClassVar[bool] = True
    """Whether it is held back until the attempt's `retry_at`."""

    @property
    def needs_confirmation(self) -> bool:
        """True for a change that goes by name: a get must just have shown that the name is ours."""
        return False

    def intend(self, snapshot: Snapshot) -> None:
        """Notes in the snapshot that the call is about to be made. A read has nothing to note."""

    @abstractmethod
    def send(self, backend: Backend) -> Answer: ...

    @abstractmethod
    def answered(self, snapshot: Snapshot, answer: Answer) -> "Wants": ...

    @abstractmethod
    def failed(self, snapshot: Snapshot, failure: Failure) -> "Wants": ...


Want = Event | LookAgain | CapacityReport | ChargeRecord | Place | Confirm | Call[Any]
Wants = Iterable[Want]
