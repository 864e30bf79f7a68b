"""The create call: what is stored before it, and what each answer changes."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import Phase, TpuRecord
from orchestrator.lifecycle import agent, attempts, setbacks
from orchestrator.lifecycle.reads import track
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, CapacityReport, Event, Wants
from orchestrator.model.candidate import Candidate
from orchestrator.model.failure import OUTAGES, Cause, Failure
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL, OWNER_LABEL, OperationStatus
from tpuyard.models.fields import parse_duration
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import JobState


def max_wait(request: TpuRequest) -> timedelta:
    return parse_duration(request.max_wait or ("24h" if request.queued else "1h"))


def search_deadline(tpu: TpuRecord) -> datetime | None:
    """When the search ends. A replacement is sought for as long as the TPU would have lived."""
    return tpu.expires_at or tpu.wait_until


def our_labels(snapshot: Snapshot, attempt_id: str) -> dict[str, str]:
    """The labels that say which installation, attempt and owner a resource is for."""
    name = snapshot.tpu.owner
    owner = re.sub("[^a-z0-9_-]", "-", name)
    if owner != name or len(owner) > 63:  # first.last and first-last must stay apart
        owner = f"{owner[:54]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return {INSTALLATION_LABEL: snapshot.installation_id, ATTEMPT_LABEL: attempt_id, OWNER_LABEL: owner}


def start_attempt(snapshot: Snapshot, candidate: Candidate) -> tuple["Create", Event]:
    """Opens an attempt for the candidate. Returns its create call, and the event that tells of it."""
    job = snapshot.job("provision")
    assert job, "a TPU that seeks hardware has a provision job"
    attempt = attempts.add(snapshot, candidate, attempts.new_address(snapshot, candidate), job.id)
    message = f"Asking for {attempt.name} in {attempts.where_and_what(snapshot, attempt)}."
    return Create(attempt), Event("attempt.started", message)


@dataclass
class Create(Call[OperationStatus]):
    request: TpuRequest = field(init=False, compare=False, repr=False)
    labels: dict[str, str] = field(init=False, compare=False, repr=False)
    wait: timedelta = field(init=False, compare=False, repr=False)

    def intend(self, snapshot: Snapshot) -> None:
        tpu, attempt = snapshot.tpu, self.attempt
        self.request = attempt.candidate.applied_to(tpu.request)
        self.labels = our_labels(snapshot, attempt.id)
        self.request.metadata = agent.metadata(snapshot, attempt, self.request)
        if tpu.login:
            self.request.metadata = tpu.login.added_to(self.request.metadata)
        # During an outage the wait is paused, so what was left of it then is still left.
        since = tpu.outage_since if tpu.outage_since and not tpu.expires_at else snapshot.now
        self.wait = (search_deadline(tpu) or since) - since
        # It counts as unanswered from here, so that a crash looks like a time-out.
        attempt.unanswered_creates += 1
        attempt.unseen_creates += 1
        attempt.create_sent_at, attempt.read_at = snapshot.now, None
        attempt.wait_until = attempt.wait_until or snapshot.now + self.wait
        if job := snapshot.job("provision"):
            job.state, job.tries = JobState.RUNNING, job.tries + 1

    def send(self, backend: Backend) -> OperationStatus:
        return backend.create(self.attempt.address, self.request, self.labels, self.wait)

    def answered(self, snapshot: Snapshot, answer: OperationStatus) -> Wants:
        attempt = self.attempt
        attempt.unanswered_creates -= 1
        attempt.operation_id = track(snapshot, attempt, attempt.job_id, "create", answer)
        attempt.missing, attempt.digest = False, None
        attempts.forget_failures(attempt)
        attempts.end_outage(snapshot)
        if attempt.phase == Phase.LIVE:  # the zone's observer saw it ready before this answer was stored
            snapshot.stop_following(attempt)
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        attempt, cause = self.attempt, failure.cause
        if not failure.unknown_outcome:
            attempt.unanswered_creates -= 1
            attempt.unseen_creates = max(attempt.unseen_creates - 1, 0)
        if cause == Cause.RATE_LIMIT:
            yield CapacityReport(attempt, Cause.RATE_LIMIT)
            if job := snapshot.job("provision"):
                job.tries -= 1
        if cause in OUTAGES and attempt.probe_until:  # those who wait for a probe make no call of their own
            yield CapacityReport(attempt, cause)
        must_keep_name = cause == Cause.RATE_LIMIT and attempt.unanswered_creates
        if cause == Cause.NAME_TAKEN:
            attempt.name_taken = True
        elif failure.unknown_outcome or cause in OUTAGES or must_keep_name:
            yield from attempts.back_off(snapshot, attempt, failure)
        elif attempt.phase == Phase.WANTED:
            yield from setbacks.fail(snapshot, attempt, failure)
        else:
            yield attempts.failure_event(attempt, failure)
