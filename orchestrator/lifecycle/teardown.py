"""Removing what an attempt made. It is closed only when a get by name has found nothing."""

from dataclasses import dataclass

from orchestrator.cloud.errors import FORGOTTEN, Cause, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import Condition, Kind, Progress, Resource, last_part
from orchestrator.lifecycle import attempts, ownership
from orchestrator.lifecycle.calls import Call, Read, ReadOperation, Steps, has_looked, track, when_allowed
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, Phase
from tpuyard.models.tpus import JobState


@dataclass
class Delete(Call[Progress]):
    node: tuple[str, str] | None = None
    """The name and uid of one node, to delete that alone."""
    job_id: str = ""

    def intend(self, s: Snapshot) -> None:
        s.stop_following(self.attempt)
        self.attempt.delete_sent_at = s.now
        self.job_id = self.attempt.job_id  # a race's loser is removed as part of provisioning
        if job := s.job("teardown"):
            job.state, job.tries, self.job_id = JobState.RUNNING, job.tries + 1, job.id

    def send(self, gateway: Gateway) -> Progress:
        attempt = self.attempt
        if self.node:
            return gateway.delete_node(attempt.address, *self.node)
        return gateway.delete(attempt.address, f"{attempt.id}/{attempt.revision}")

    def answered(self, s: Snapshot, answer: Progress) -> None:
        self.attempt.operation_id = track(s, self.job_id, "delete", answer)
        self.attempt.retry_at = None if answer.done else s.now + 2 * s.settings.poll_interval

    def failed(self, s: Snapshot, failure: Failure) -> None:
        if failure.cause == Cause.NOT_FOUND and not self.attempt.failures:
            self.attempt.failures = 1  # somebody was quicker: confirm it at once
        else:
            super().failed(s, failure)


def remove(s: Snapshot) -> Steps:
    for attempt in s.in_phase(Phase.REMOVING):
        if ownership.made_nothing(attempt):
            attempts.close(s, attempt)
        elif attempt.resource:
            yield from _delete(s, attempt, attempt.resource)
        else:
            yield from _confirm_gone(s, attempt)


def _delete(s: Snapshot, attempt: AttemptRecord, resource: Resource) -> Steps:
    operation = s.operation(attempt)
    delete = operation if operation and operation.verb == "delete" else None
    if delete and delete.done:  # and yet it is still there
        attempt.operation_id = None
        if delete.failure and delete.failure != FORGOTTEN:
            Delete(attempt).failed(s, delete.failure)
        elif s.fresh == attempt.id:
            attempt.retry_at = s.retry_time(1)
        delete = None

    # A deletion that is under way gets its time, and is then sent again.
    since = max(moment for moment in (attempt.delete_sent_at, attempt.removing_since) if moment)
    leaving = resource.condition == Condition.LEAVING and resource.uid is not None
    if (leaving or delete) and not s.reached(since + s.settings.longest_retry):
        if delete and not leaving:
            yield from when_allowed(s, ReadOperation(attempt, delete))
    elif s.fresh != attempt.id:  # Google deletes by name, so make sure that the name is still ours
        yield from when_allowed(s, Read(attempt))
    else:
        yield from when_allowed(s, Delete(attempt, _next_target(attempt, resource)))


def _next_target(attempt: AttemptRecord, resource: Resource) -> tuple[str, str] | None:
    """None for the whole resource. While a queued resource refuses to go, its nodes take turns with it."""
    if attempt.kind != Kind.QUEUED:
        return None
    billing_first = sorted(
        zip(resource.nodes, resource.node_uids, strict=True),
        key=lambda pair: (pair[0].state != "READY", pair[0].state == "DELETING"),
    )
    nodes: list[tuple[str, str] | None] = [(last_part(node.name), uid) for node, uid in billing_first]
    targets = nodes if resource.uid is None else [None, *nodes]
    return targets[attempt.failures % len(targets)]


def _confirm_gone(s: Snapshot, attempt: AttemptRecord) -> Steps:
    create = None if attempt.seen else s.operation(attempt)
    if attempt.missing and create and not create.done:  # it may yet appear
        yield from when_allowed(s, ReadOperation(attempt, create))
    elif s.fresh != attempt.id:
        yield from when_allowed(s, Read(attempt))
    elif (landed_by := ownership.may_land_until(s, attempt)) and not has_looked(attempt, landed_by):
        attempt.retry_at = landed_by  # the zone's observer brings it forward if the create lands
        yield from when_allowed(s, Read(attempt))
    else:
        attempts.close(s, attempt)
