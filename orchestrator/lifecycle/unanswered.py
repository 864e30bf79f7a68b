"""A create got no clear answer. Look for its name, and failing that, repeat it or move on."""

from dataclasses import dataclass

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import attempts, setbacks
from orchestrator.lifecycle.create import Create
from orchestrator.lifecycle.reads import Read
from orchestrator.lifecycle.search import untouched_candidates
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Confirm, Wants
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.model.resource import Observation

SENDS_BEFORE_MOVING_ON = 3


def resolve(snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    """Reads the name of an attempt whose create got no answer. If it is free, repeats or moves on."""
    elsewhere = [each for each in untouched_candidates(snapshot) if each.zone != attempt.zone]
    if elsewhere and attempt.failures > 1 and snapshot.just_read != attempt.id:
        other = elsewhere[attempt.failures % len(elsewhere)]
        yield ReadOrBlameZone(attempt, other.project, other.zone)
    else:
        yield Confirm(attempt, lambda: _found_nothing(snapshot, attempt, may_move=bool(elsewhere)))


def lost_every_answer(snapshot: Snapshot) -> bool:
    """Whether the search has heard nothing from Google, because its worker died or overslept in each create.

    An attempt stops counting after some hours, so that even a worker that always dies cannot keep it going.
    """
    wanted, recent = snapshot.in_phase(Phase.WANTED), snapshot.now - snapshot.timings.build_grace
    if snapshot.tpu.last_answer or not wanted:
        return False
    return all(
        each.unanswered_creates and not (each.uid or each.operation_id) and each.created_at > recent
        for each in wanted
    )


def _found_nothing(snapshot: Snapshot, attempt: AttemptRecord, may_move: bool) -> Wants:
    if attempt.name_taken:
        taken = Failure(Cause.NAME_TAKEN, f"The name {attempt.name} is somebody else's.")
        return setbacks.fail(snapshot, attempt, taken)
    if attempt.unanswered_creates < SENDS_BEFORE_MOVING_ON or not may_move:
        return [Create(attempt)]
    # Reads work here, so the fault may lie with creates everywhere: only this TPU avoids the zone.
    message = attempt.last_answer or "Google did not answer."
    setbacks.try_last(snapshot, attempt.candidate, message)
    snapshot.tpu.last_answer = f"{attempt.zone}: {message}"
    return attempts.give_up(snapshot, attempt, Cause.UNAVAILABLE, message)


@dataclass
class ReadOrBlameZone(Read):
    """A read that, if it fails, asks another zone, to tell whether this zone or all of Google is down."""

    other_project: str
    other_zone: str

    def send(self, backend: Backend) -> Observation:
        try:
            return super().send(backend)
        except CloudError as error:
            if error.failure.cause in (Cause.UNAUTHENTICATED, Cause.RATE_LIMIT):
                raise
            first = error.failure
        other_zone_answers = False
        try:
            backend.check_zone(self.other_project, self.other_zone)
            other_zone_answers = True
            super().send(backend)
        except CloudError as error:
            words = " ".join(dict.fromkeys([first.message, error.failure.message]))
            cause = Cause.UNREACHABLE if other_zone_answers else error.failure.cause
            raise CloudError(Failure(cause, words)) from error
        raise CloudError(first)  # Google has come back just now, so the zone is not to blame

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        attempt = self.attempt
        if failure.cause == Cause.UNREACHABLE and attempt.phase == Phase.WANTED and not attempt.seen:
            return setbacks.fail(snapshot, attempt, failure)
        return super().failed(snapshot, failure)
