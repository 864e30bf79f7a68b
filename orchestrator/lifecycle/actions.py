"""Stop, start, update and the like: one job at a time. A failure ends the job, and not the TPU."""

from dataclasses import dataclass
from typing import NamedTuple

from orchestrator.backends import kinds
from orchestrator.backends.protocol import Backend
from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, Phase, TpuRecord
from orchestrator.lifecycle import attempts, updates
from orchestrator.lifecycle.create import max_wait
from orchestrator.lifecycle.reads import ReadOperation, track
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Confirm, Event, LookAgain, Want, Wants
from orchestrator.model.failure import FORGOTTEN, PASSING, Cause, Failure
from orchestrator.model.resource import Condition, Edit, OperationStatus
from tpuyard.models.tpus import JobState, State

MAX_FAILURES = 8


class Action(NamedTuple):
    safe_to_repeat: bool = False
    """Whether a call that got no answer may be sent again."""
    goal: Condition | None = None
    """The condition in which there is nothing left to do."""


ACTIONS = {
    "stop": Action(safe_to_repeat=True, goal=Condition.STOPPED),
    "start": Action(safe_to_repeat=True, goal=Condition.READY),
    "update": Action(safe_to_repeat=True),
    "reset": Action(),
    "reimage": Action(),
    "perform-maintenance": Action(),
    "simulate-maintenance": Action(),
}


def obstacle(action: str, tpu: TpuRecord, live: AttemptRecord | None) -> str | None:
    """Why the TPU, with that hardware, cannot take the action now. None if it can."""
    if tpu.ending:
        return f"{tpu.name} is {tpu.state}. {tpu.message}"
    if not live or not live.seen:
        return f"{tpu.name} is {tpu.state}. Wait until it is ready."
    if reason := kinds.obstacle(action, live.kind, live.seen):
        return reason
    if tpu.state == State.STOPPED and not ACTIONS[action].goal:
        return f"{tpu.name} is stopped. Start it first."
    return None


def possible(tpu: TpuRecord, live: AttemptRecord | None) -> list[str]:
    """The actions that the TPU can take now, and that would change something. An update is an edit."""
    if not live or not live.seen:
        return []
    left_out = {"update", "stop" if tpu.state == State.STOPPED else "start"}
    if not any(node.upcoming_maintenance for node in live.seen.nodes):
        left_out.add("perform-maintenance")
    return [action for action in ACTIONS if action not in left_out and not obstacle(action, tpu, live)]


def is_switched_off(snapshot: Snapshot) -> bool:
    """Whether the TPU is stopped, or will be once its open jobs are done."""
    if switches := [job.kind for job in snapshot.open_jobs if ACTIONS.get(job.kind, Action()).goal]:
        return switches[-1] == "stop"
    live = snapshot.live
    return bool(live and live.seen and live.seen.condition == Condition.STOPPED)


@dataclass
class Act(Call[OperationStatus]):
    job: JobRecord
    edit: Edit | None = None

    needs_confirmation = True

    def intend(self, snapshot: Snapshot) -> None:
        self.edit = updates.edit_of(snapshot, self.job, self.attempt) if self.job.kind == "update" else None
        self.job.state, self.job.unanswered = JobState.RUNNING, True
        self.job.tries += 1

    def send(self, backend: Backend) -> OperationStatus:
        attempt, job = self.attempt, self.job
        assert attempt.seen
        if self.edit:
            name, uid = attempt.node_names[job.nodes_done], attempt.seen.node_uids[job.nodes_done]
            return backend.update(attempt.address, name, uid, self.edit)
        return backend.act(attempt.address, attempt.seen, job.kind, job.arguments)

    def answered(self, snapshot: Snapshot, answer: OperationStatus) -> Wants:
        operation_id = track(snapshot, self.attempt, self.job.id, self.job.kind, answer)
        if job := self._still_open(snapshot):
            job.unanswered, job.operation_id = False, operation_id
            self.attempt.retry_at = None if answer.done else snapshot.retry_time(1)
        return []

    def failed(self, snapshot: Snapshot, failure: Failure) -> Wants:
        if not (job := self._still_open(snapshot)):
            return [attempts.failure_event(self.attempt, failure)]
        job.unanswered = failure.unknown_outcome
        return _retry_or_fail(snapshot, job, failure)

    def _still_open(self, snapshot: Snapshot) -> JobRecord | None:
        return next((job for job in snapshot.open_jobs if job.id == self.job.id), None)


def act(snapshot: Snapshot) -> Wants:
    """Takes the next step of the oldest open action."""
    job = next((job for job in snapshot.jobs if job.kind in ACTIONS and not job.ended_at), None)
    if not job or snapshot.call_under_way:  # a call on its way must not be taken for an unanswered one
        return
    attempt, operation = snapshot.live, snapshot.operation(job)
    if not attempt:
        if job.kind != "update":
            yield from _conclude(snapshot, job, "Its hardware was lost first.")
        elif not snapshot.in_phase(Phase.WANTED):
            yield from _conclude(snapshot, job)  # the next attempt is made from the changed request
    elif reason := kinds.obstacle(job.kind, attempt.kind):  # it was asked for before this hardware won
        yield from _conclude(snapshot, job, reason)
    elif operation and not operation.done:
        yield ReadOperation(attempt, operation)
    elif operation:  # whoever sees the job end must also see the TPU's true state
        yield Confirm(attempt, lambda: _after_operation(snapshot, job, attempt, operation))
    elif job.unanswered and not ACTIONS[job.kind].safe_to_repeat:
        unknown = "Google did not answer, so it may or may not have happened. It was not sent again."
        yield from _conclude(snapshot, job, f"{unknown} {job.error or ''}".strip())
    elif job.kind == "start" and job.error and not job.unanswered and is_switched_off(snapshot):
        yield from _conclude(snapshot, job, f"A stop was asked for before it could start. {job.error}")
    elif job.retry_at and snapshot.now < job.retry_at:
        yield LookAgain(job.retry_at)
    elif attempt.resource and attempt.resource.condition == ACTIONS[job.kind].goal:
        yield Confirm(attempt, lambda: _conclude(snapshot, job))
    elif attempt.resource and attempt.resource.condition.is_steady:
        yield Act(attempt, job)


def _after_operation(
    snapshot: Snapshot, job: JobRecord, attempt: AttemptRecord, operation: OperationRecord
) -> list[Want]:
    job.operation_id = None
    if operation.failure:
        job.unanswered = operation.failure == FORGOTTEN or operation.failure.unknown_outcome
        return _retry_or_fail(snapshot, job, operation.failure)
    if job.kind == "update" and job.nodes_done + 1 < job.arguments.get("slices", len(attempt.node_names)):
        job.nodes_done += 1
        return []
    if job.kind == "reimage":
        snapshot.tpu.request = snapshot.tpu.request.model_copy(update=job.arguments)
    return _conclude(snapshot, job, job.arguments.get("failure"))


def _retry_or_fail(snapshot: Snapshot, job: JobRecord, failure: Failure) -> list[Want]:
    failures = job.tries - job.nodes_done
    may_pass = job.unanswered or failure.cause in PASSING
    in_time = snapshot.now < job.created_at + max_wait(snapshot.tpu.request)
    awaits_capacity = job.kind == "start" and in_time and (may_pass or failure.cause == Cause.STOCKOUT)
    if awaits_capacity or (may_pass and failures < MAX_FAILURES):
        is_new = failure.message != job.error
        job.error, job.retry_at = failure.message, snapshot.retry_time(failures)
        return [Event("call.failed", f"The {job.kind} job will go on. {failure.message}")] if is_new else []
    if "failure" in job.arguments:  # it was taking a refused change back
        left = job.arguments["slices"] - job.nodes_done
        words = f"It could not be taken back from {left} of the slices: {failure.message}"
        return _conclude(snapshot, job, f"{job.arguments['failure']} {words}")
    if job.nodes_done:
        return updates.turn_back(job, failure.message)
    return _conclude(snapshot, job, failure.message)


def _conclude(snapshot: Snapshot, job: JobRecord, error: str | None = None) -> list[Want]:
    wants: list[Want] = []
    if error and job.kind == "update":
        wants += updates.undo(snapshot, job)
    snapshot.finish_job(job, JobState.FAILED if error else JobState.SUCCEEDED, error)
    message = f"The {job.kind} job {job.state}. {error or ''}".strip()
    if snapshot.live:
        snapshot.tpu.last_answer = message if error else None
        if job.kind != "update" and (job.unanswered or not error):  # it may all have passed between two reads
            snapshot.live.disturbed_at = snapshot.now
    return [*wants, Event(f"job.{job.state}", message)]
