"""Stop, start, update and the like: one at a time, each with its operation. They fail in place."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from orchestrator.cloud.errors import FORGOTTEN, OUTAGES, Cause, Failure
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.values import INTERRUPTIBLE, Condition, Edit, Kind, Progress, Resource, last_part
from orchestrator.lifecycle import changes
from orchestrator.lifecycle.calls import Call, Read, ReadOperation, Steps, track, when_allowed
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store import leases
from orchestrator.store.tables.records import AttemptRecord, JobRecord, Phase
from tpuyard.models.tpus import JobState

MAX_FAILURES = 8


class Action(NamedTuple):
    kinds: set[Kind]
    otherwise: str
    """Why the other kinds cannot do it."""
    safe_to_repeat: bool = False
    goal: Condition | None = None


_NODES, _VMS = {Kind.NODE, Kind.V1_NODE}, {Kind.NODE, Kind.QUEUED}
_NOT_QUEUED = "Google cannot stop or start a node that a queued resource made."
_NOT_V1 = "The v1 API has no such call."
ACTIONS = {
    "stop": Action(_NODES, _NOT_QUEUED, safe_to_repeat=True, goal=Condition.STOPPED),
    "start": Action(_NODES, _NOT_QUEUED, safe_to_repeat=True, goal=Condition.READY),
    "update": Action(_VMS, _NOT_V1, safe_to_repeat=True),
    "reset": Action({Kind.QUEUED}, "Google can reset only a queued resource."),
    "reimage": Action({Kind.V1_NODE}, "Google can reimage only a v1 TPU Node, not a TPU VM."),
    "perform-maintenance": Action(_VMS, _NOT_V1),
    "simulate-maintenance": Action(_VMS, _NOT_V1),
}


def obstacle(name: str, attempt: AttemptRecord) -> str | None:
    """Why this hardware can never do that."""
    action = ACTIONS[name]
    if attempt.kind not in action.kinds:
        return action.otherwise
    if action.goal and attempt.seen and any(len(node.endpoints) > 1 for node in attempt.seen.nodes):
        return "Google cannot stop or start a pod: a TPU with several hosts."
    if name == "stop" and attempt.seen and attempt.seen.provisioning_model in INTERRUPTIBLE:
        return f"Google cannot start a {attempt.seen.provisioning_model} TPU again, so delete it instead."
    return None


@dataclass
class Act(Call[Progress]):
    job: JobRecord
    arguments: dict[str, Any]
    edit: Edit | None = None

    def intend(self, s: Snapshot) -> None:
        self.edit = changes.edit_of(s, self.job, self.attempt) if self.job.kind == "update" else None
        self.job.state, self.job.unanswered = JobState.RUNNING, True
        self.job.tries += 1

    def send(self, gateway: Gateway) -> Progress:
        address, node_name = self.attempt.address, self.attempt.node_names[self.job.nodes_done]
        if self.edit and self.attempt.seen:
            return gateway.update(
                address, node_name, self.attempt.seen.node_uids[self.job.nodes_done], self.edit
            )
        return gateway.act(address, node_name, self.job.kind, self.arguments)

    def answered(self, s: Snapshot, answer: Progress) -> None:
        operation_id = track(s, self.job.id, self.job.kind, answer)
        if job := self._still_open(s):
            job.unanswered, job.operation_id = False, operation_id
            self.attempt.retry_at = None if answer.done else s.retry_time(1)

    def failed(self, s: Snapshot, failure: Failure) -> None:
        if job := self._still_open(s):
            job.unanswered = failure.unknown_outcome
            _retry_or_fail(s, job, failure)
        else:
            s.record("call.failed", f"{self.attempt.zone}: {failure.message}")

    def _still_open(self, s: Snapshot) -> JobRecord | None:
        return next((job for job in s.open_jobs if job.id == self.job.id), None)


def act(s: Snapshot) -> Steps:
    job = next((job for job in s.open_jobs if job.kind in ACTIONS), None)
    if not job or leases.is_taken(s.tpu, s.now):  # a call on its way is not an unanswered one
        return
    attempt = s.live
    if not attempt:
        if job.kind != "update":
            _conclude(s, job, "Its hardware was lost first.")
        elif not s.in_phase(Phase.WANTED):
            _conclude(s, job)  # the next attempt is made from the changed request
    elif job.operation_id:
        yield from _follow(s, job, attempt)
    elif job.unanswered and not ACTIONS[job.kind].safe_to_repeat:
        unknown = "Google did not answer, so it may or may not have happened. It was not sent again."
        _conclude(s, job, f"{unknown} {job.error or ''}".strip())
    elif attempt.resource and s.reached(job.retry_at):
        yield from _send(s, job, attempt, attempt.resource)


def _send(s: Snapshot, job: JobRecord, attempt: AttemptRecord, resource: Resource) -> Steps:
    goal = ACTIONS[job.kind].goal
    if resource.condition not in (Condition.READY, Condition.STOPPED):
        return
    if s.fresh != attempt.id:  # Google acts by name, so make sure that the name is still ours
        yield from when_allowed(s, Read(attempt))
    elif resource.condition == goal:
        _conclude(s, job)
    elif job.kind == "perform-maintenance" and attempt.kind == Kind.QUEUED:
        due = [node for node in resource.nodes if node.upcoming_maintenance] or resource.nodes
        yield Act(attempt, job, {"node_names": [last_part(node.name) for node in due]})
    else:
        yield Act(attempt, job, job.arguments)


def _follow(s: Snapshot, job: JobRecord, attempt: AttemptRecord) -> Steps:
    operation = s.operation(job)
    assert operation
    if not operation.done:
        yield from when_allowed(s, ReadOperation(attempt, operation))
    elif s.fresh != attempt.id:  # whoever sees the job end must also see the TPU's true state
        yield from when_allowed(s, Read(attempt))
    else:
        job.operation_id = None
        if operation.failure:
            job.unanswered = operation.failure == FORGOTTEN or operation.failure.unknown_outcome
            _retry_or_fail(s, job, operation.failure)
        elif job.kind == "update" and job.nodes_done + 1 < job.arguments.get(
            "slices", len(attempt.node_names)
        ):
            job.nodes_done += 1
        else:
            if job.kind == "reimage":
                s.tpu.request = s.tpu.request.model_copy(update=job.arguments)
            _conclude(s, job, job.arguments.get("failure"))


def _retry_or_fail(s: Snapshot, job: JobRecord, failure: Failure) -> None:
    failures = job.tries - job.nodes_done
    may_pass = job.unanswered or failure.cause in (Cause.TRANSIENT, Cause.RATE_LIMIT, *OUTAGES)
    if may_pass and failures < MAX_FAILURES:
        if failure.message != job.error:
            s.record("call.failed", f"The {job.kind} job will go on. {failure.message}")
        job.error, job.retry_at = failure.message, s.retry_time(failures)
    elif "failure" in job.arguments:
        left = job.arguments["slices"] - job.nodes_done
        _conclude(s, job, f"{job.arguments['failure']} It could not be taken back from {left} of the slices.")
    elif job.nodes_done:
        changes.turn_back(s, job, failure.message)
    else:
        _conclude(s, job, failure.message)


def _conclude(s: Snapshot, job: JobRecord, error: str | None = None) -> None:
    if error and job.kind == "update":
        changes.undo(s, job)
    s.finish_job(job, JobState.FAILED if error else JobState.SUCCEEDED, error)
    message = f"The {job.kind} job {job.state}. {error or ''}".strip()
    s.record(f"job.{job.state}", message)
    if s.live:
        s.tpu.last_answer = message if error else None
