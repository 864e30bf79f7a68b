"""The create call, and what each way of failing means for the search."""

import hashlib
import re
import string
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orchestrator import hardware
from orchestrator.cloud.errors import Cause, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import ATTEMPT_LABEL, INSTALLATION_LABEL, OWNER_LABEL, Kind, Progress
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.calls import Call, track
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import News, Snapshot
from orchestrator.store.tables.records import AttemptRecord, Phase, Setback, TpuRecord
from tpuyard.models.fields import span
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import JobState


def max_wait(request: TpuRequest) -> timedelta:
    return span(request.max_wait or ("24h" if request.queued else "1h"))


def search_deadline(tpu: TpuRecord) -> datetime | None:
    """A replacement is sought for as long as the TPU would have lived."""
    return tpu.expires_at or tpu.wait_until


def new_attempt(s: Snapshot, zone: str) -> AttemptRecord:
    request, job = s.tpu.request, s.job("provision")
    assert job, "a TPU that seeks hardware has a provision job"
    name = f"{request.name}-{''.join(s.random.choices(string.ascii_lowercase + string.digits, k=6))}"
    slices = tuple(f"{name}-{index}" for index in range(request.slices))
    attempt = AttemptRecord(
        id=s.new_id("att"),
        tpu_id=s.tpu.id,
        job_id=job.id,
        project=s.tpu.project,
        zone=zone,
        kind=Kind.QUEUED if request.queued else Kind.V1_NODE if request.tensorflow_version else Kind.NODE,
        name=name,
        node_names=slices if request.slices > 1 else (name,),
        created_at=s.now,
        price=s.tpu.prices.get(zone),
    )
    s.attempts.append(attempt)
    s.record("attempt.started", f"Asking for {name} in {zone}.")
    return attempt


def our_labels(s: Snapshot, attempt: AttemptRecord) -> dict[str, str]:
    owner = re.sub("[^a-z0-9_-]", "-", s.tpu.owner)
    if owner != s.tpu.owner or len(owner) > 63:  # first.last and first-last must stay apart
        owner = f"{owner[:54]}-{hashlib.sha256(s.tpu.owner.encode()).hexdigest()[:8]}"
    return {INSTALLATION_LABEL: s.installation, ATTEMPT_LABEL: attempt.id, OWNER_LABEL: owner}


@dataclass
class Create(Call[Progress]):
    request: TpuRequest = field(init=False)
    labels: dict[str, str] = field(init=False)
    wait: timedelta = field(init=False)

    def intend(self, s: Snapshot) -> None:
        self.request, self.labels = s.tpu.request, our_labels(s, self.attempt)
        self.wait = (search_deadline(s.tpu) or s.now) - s.now
        # Counted as unanswered from here, so that a crash reads like a time-out.
        self.attempt.unanswered += 1
        self.attempt.sent_at, self.attempt.read_at = s.now, None
        if job := s.job("provision"):
            job.state, job.tries = JobState.RUNNING, job.tries + 1

    def send(self, gateway: Gateway) -> Progress:
        return gateway.create(self.attempt.address, self.request, self.labels, self.wait)

    def answered(self, s: Snapshot, answer: Progress) -> None:
        attempt = self.attempt
        attempt.unanswered -= 1
        attempt.operation_id = track(s, attempt.job_id, "create", answer)
        attempt.missing, attempt.digest, attempt.last_answer = False, None, None
        if attempt.phase == Phase.LIVE:
            s.stop_following(attempt)

    def failed(self, s: Snapshot, failure: Failure) -> None:
        attempt = self.attempt
        if not failure.unknown_outcome:
            attempt.unanswered -= 1
        if failure.cause == Cause.RATE_LIMIT:
            s.news.append(News(attempt, Cause.RATE_LIMIT))
            if job := s.job("provision"):
                job.tries -= 1
        if failure.cause == Cause.NAME_TAKEN:
            attempt.name_taken = True
        elif failure.unknown_outcome or (failure.cause == Cause.RATE_LIMIT and attempt.unanswered):
            super().failed(s, failure)
        else:
            if attempt.phase == Phase.WANTED:
                set_back(s, attempt, failure)
            if not attempt.unanswered and not attempt.uid:  # refused outright, so it made nothing
                attempts.close(s, attempt)


def set_back(s: Snapshot, attempt: AttemptRecord, failure: Failure) -> None:
    """This attempt will not deliver. Decides whether, where and when to ask again."""
    tpu, cause = s.tpu, failure.cause
    attempts.let_go(s, attempt, cause, failure.message)
    tpu.last_answer = f"{attempt.zone}: {failure.message}"
    if cause == Cause.RATE_LIMIT:
        return  # the pace deals with it, and the zone is not to blame
    if cause in (Cause.REJECTED, Cause.NOT_FOUND):
        end(s, Reason.REJECTED, f"Google refused it in {tpu.last_answer}")
        return
    if cause in (Cause.NOT_IN_ZONE, Cause.NOT_IN_REGION):
        scope = hardware.region if cause == Cause.NOT_IN_REGION else str
        barred = [zone for zone in tpu.request.zones if scope(zone) == scope(attempt.zone)]
        tpu.setbacks = tpu.setbacks | dict.fromkeys(barred, Setback(s.now, failure.message, final=True))
        s.news.append(News(attempt, "refused", failure.message))
        return

    tpu.failures += 1
    unexplained = cause in (Cause.TRANSIENT, Cause.NAME_TAKEN)
    if unexplained or tpu.request.queued:  # otherwise the capacity memory sets the pace
        tpu.retry_at = s.retry_time(tpu.failures)
    if cause == Cause.NAME_TAKEN or (unexplained and tpu.failures == 1):
        return  # once more in the same zone
    avoid(s, attempt, Cause.STOCKOUT if unexplained else cause, failure.message)


def avoid(s: Snapshot, attempt: AttemptRecord, cause: Cause, message: str) -> None:
    """The attempt's zone goes last, for this TPU and for everybody."""
    s.tpu.setbacks = s.tpu.setbacks | {attempt.zone: Setback(s.now, message, final=False)}
    s.news.append(News(attempt, cause, message))
