"""Who removed hardware that we did not delete: a person, or Google."""

from dataclasses import dataclass

from orchestrator.cloud.errors import OUTAGES, Cause, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import INTERRUPTIBLE
from orchestrator.lifecycle.calls import Call
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord

PRESUMED = "We saw no record of a delete, so it is presumed that Google took it back."
LOOKS = 4  # at Google's operations, while they fail in a way that may pass

_PASSING = (Cause.TRANSIENT, Cause.RATE_LIMIT, *OUTAGES)


def by_person(s: Snapshot, attempt: AttemptRecord) -> bool | None:
    """Whether a person deleted it. None until `FindDelete` has looked.

    Google can take spot hardware back between two of our reads, so for that we ask for evidence.
    """
    if s.tpu.request.provisioning_model not in INTERRUPTIBLE or (attempt.seen and attempt.seen.ended_by_user):
        return True
    return attempt.deleted_by_person


@dataclass
class FindDelete(Call[bool]):
    def send(self, gateway: Gateway) -> bool:
        assert self.attempt.seen
        return gateway.was_deleted(self.attempt.address, self.attempt.seen.created_at)

    def answered(self, s: Snapshot, answer: bool) -> None:
        self.attempt.deleted_by_person = answer

    def failed(self, s: Snapshot, failure: Failure) -> None:
        """A replacement must not wait for evidence that may never come."""
        super().failed(s, failure)
        if failure.cause not in _PASSING or self.attempt.failures >= LOOKS:
            self.attempt.deleted_by_person, self.attempt.retry_at = False, None
