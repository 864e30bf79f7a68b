"""Who removed hardware that we did not delete: a person, or Google."""

from dataclasses import dataclass

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Wants
from orchestrator.model.failure import PASSING, Failure
from orchestrator.model.resource import INTERRUPTIBLE
from tpuyard.models.request import FLEX_START

PRESUMED = "We saw no record of a delete, so it is presumed that Google took it back."
MOST_TRIES = 4


def by_person(attempt: AttemptRecord) -> bool | None:
    """Whether a person deleted it. None until `FindDelete` has looked.

    Between two of our reads Google can take spot hardware back, or end a flex-start run, so for those we ask
    for evidence.
    """
    google_may_end = attempt.candidate.provisioning_model in (*INTERRUPTIBLE, FLEX_START)
    if not google_may_end or (attempt.seen and attempt.seen.ended_by_user):
        return True
    return attempt.deleted_by_person


@dataclass
class FindDelete(Call[bool]):
    """Looks among Google's operations for the delete that removed the attempt's resource."""

    def send(self, backend: Backend) -> bool:
        assert self.attempt.seen
        return backend.was_deleted(self.attempt.address, self.attempt.seen.created_at)

    def answered(self, snapshot: Snapshot, answer: bool) -> Wants:
        self.attempt.deleted_by_person = answer
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        wants = attempts.back_off(snapshot, self.attempt, failure)
        # A replacement must not wait for evidence that may never come.
        if failure.cause not in PASSING or self.attempt.failures >= MOST_TRIES:
            self.attempt.deleted_by_person, self.attempt.retry_at = False, None
        return wants
