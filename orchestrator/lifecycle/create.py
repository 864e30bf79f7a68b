"""The create call, and what each way of failing means for the search."""

import hashlib
import re
import string
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orchestrator import hardware
from orchestrator.cloud.errors import OUTAGES, Cause, Failure, against_size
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

_REFUSALS = (Cause.NOT_IN_ZONE, Cause.NOT_IN_REGION, Cause.REFUSED, Cause.REFUSED_IN_REGION, Cause.NOT_FOUND)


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
        # During an outage the wait is paused, so what was left of it then is still left.
        since = s.tpu.outage_since if s.tpu.outage_since and not s.tpu.expires_at else s.now
        self.wait = (search_deadline(s.tpu) or since) - since
        # Counted as unanswered from here, so that a crash reads like a time-out.
        self.attempt.unanswered += 1
        self.attempt.unseen += 1
        self.attempt.create_sent_at, self.attempt.read_at = s.now, None
        self.attempt.wait_until = self.attempt.wait_until or s.now + self.wait
        if job := s.job("provision"):
            job.state, job.tries = JobState.RUNNING, job.tries + 1

    def send(self, gateway: Gateway) -> Progress:
        return gateway.create(self.attempt.address, self.request, self.labels, self.wait)

    def answered(self, s: Snapshot, answer: Progress) -> None:
        attempt = self.attempt
        attempt.unanswered -= 1
        attempt.operation_id = track(s, attempt.job_id, "create", answer)
        attempt.missing, attempt.digest = False, None
        attempts.forget_failures(attempt)
        attempts.end_outage(s)
        if attempt.phase == Phase.LIVE:
            s.stop_following(attempt)

    def failed(self, s: Snapshot, failure: Failure) -> None:
        attempt, cause = self.attempt, failure.cause
        if not failure.unknown_outcome:
            attempt.unanswered -= 1
            attempt.unseen = max(attempt.unseen - 1, 0)
        if cause == Cause.RATE_LIMIT:
            s.news.append(News(attempt, Cause.RATE_LIMIT))
            if job := s.job("provision"):
                job.tries -= 1
        if cause in OUTAGES and attempt.probe_until:  # those in line behind a probe make no call of their own
            s.news.append(News(attempt, cause))
        if cause == Cause.NAME_TAKEN:
            attempt.name_taken = True
        elif (
            failure.unknown_outcome or cause in OUTAGES or (cause == Cause.RATE_LIMIT and attempt.unanswered)
        ):
            super().failed(s, failure)
        elif attempt.phase == Phase.WANTED:
            set_back(s, attempt, failure)
        else:
            s.record("call.failed", f"{attempt.zone}: {failure.message}")


def set_back(s: Snapshot, attempt: AttemptRecord, failure: Failure) -> None:
    """This attempt will not deliver. Decides whether, where and when to ask again."""
    tpu, request = s.tpu, s.tpu.request
    failure = against_size(failure, hardware.cores(request.accelerator_type) * request.slices)
    cause = failure.cause
    attempts.let_go(s, attempt, cause, failure.message)
    attempts.end_outage(s)
    tpu.last_answer = f"{attempt.zone}: {failure.message}"
    if cause == Cause.RATE_LIMIT:
        return  # the pace deals with it, and the zone is not to blame
    if cause == Cause.REJECTED:
        end(s, Reason.REJECTED, f"Google refused it in {tpu.last_answer}")
        return
    if cause in _REFUSALS:
        scope = hardware.region if cause in (Cause.NOT_IN_REGION, Cause.REFUSED_IN_REGION) else str
        rule_out(s, {zone: failure.message for zone in request.zones if scope(zone) == scope(attempt.zone)})
        if cause in (Cause.NOT_IN_ZONE, Cause.NOT_IN_REGION):
            s.news.append(News(attempt, "refused", failure.message))
        return

    tpu.failures += 1
    unexplained = cause in (Cause.TRANSIENT, Cause.NAME_TAKEN, *OUTAGES)
    if unexplained or request.queued:  # otherwise the capacity memory sets the pace
        tpu.retry_at = s.retry_time(tpu.failures)
    if cause == Cause.NAME_TAKEN or (unexplained and tpu.failures == 1):
        return  # once more in the same zone
    try_last(s, attempt.zone, failure.message)
    if cause not in OUTAGES:  # users read Google's internal errors as hidden stockouts, and so do we
        s.news.append(News(attempt, Cause.STOCKOUT if unexplained else cause, failure.message))


def try_last(s: Snapshot, zone: str, why: str) -> None:
    """This TPU asks the zone only after its others."""
    if not (zone in s.tpu.setbacks and s.tpu.setbacks[zone].final):
        s.tpu.setbacks = s.tpu.setbacks | {zone: Setback(s.now, why, final=False)}


def rule_out(s: Snapshot, reasons: dict[str, str]) -> None:
    """This TPU does not ask these zones again."""
    s.tpu.setbacks = s.tpu.setbacks | {zone: Setback(s.now, why, final=True) for zone, why in reasons.items()}
