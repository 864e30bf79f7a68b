"""What a TPU says about itself: its state, what it is waiting for, and when the next try is.

This is for people alone. No rule or query that schedules work reads it.
"""

from datetime import datetime
from typing import NamedTuple

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.lifecycle import ownership, reports
from orchestrator.lifecycle.actions import ACTIONS
from orchestrator.lifecycle.search import is_building, is_due, usable_candidates
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.failure import Cause
from orchestrator.model.resource import Condition, Resource, Trouble
from orchestrator.model.waits import LIMITS, WaitKind
from tpuyard.models.fields import format_duration
from tpuyard.models.tpus import State
from tpuyard.text import moment

_OUTAGES = {
    Cause.UNAUTHENTICATED: "Google does not accept the service's credentials. The wait is paused.",
    Cause.UNAVAILABLE: "Google does not answer. The wait is paused.",
}
_HELD = "Restored from a backup: nothing happens until an admin runs `tpuyard resume`."


class Status(NamedTuple):
    state: State
    reason: str | None
    message: str
    answer: str | None = None
    """Google's words."""
    next_try_at: datetime | None = None


def describe(snapshot: Snapshot) -> None:
    """Works out the TPU's state, reason, message, zone and next try."""
    tpu, live = snapshot.tpu, snapshot.live
    if tpu.ended_at:
        tpu.next_try_at = None
        return
    if tpu.ending:
        status = _deleting(snapshot)
    elif live and live.seen:
        tpu.zone, status = live.zone, _running(snapshot, live, live.seen)
        if live.last_answer:  # we cannot read it, so what we say of it may be out of date
            status = status._replace(answer=live.last_answer, next_try_at=live.retry_at)
    else:
        wanted = snapshot.in_phase(Phase.WANTED)
        tpu.zone, status = wanted[0].zone if wanted else None, _seeking(snapshot, wanted)
    tpu.state, tpu.reason, tpu.next_try_at = status.state, status.reason, status.next_try_at
    sentences = [status.message, status.answer and f"Last answer: {status.answer}", _HELD if tpu.held else ""]
    tpu.message = " ".join(filter(None, sentences))


def _deleting(snapshot: Snapshot) -> Status:
    tpu, left = snapshot.tpu, snapshot.open_attempts
    message = f"{tpu.ending_message} Waiting for Google to remove it."
    if any(attempt.waits_for_build for attempt in left):
        message = f"{tpu.ending_message} Google cannot delete it until it has finished building it."
    unsure = next(
        (each for each in left if ownership.may_land_until(snapshot, each) and not each.resource), None
    )
    if unsure:
        message = (
            f"{tpu.ending_message} Making sure that an unanswered create in {unsure.zone} does not land late."
        )
    if waiting := next((attempt for attempt in left if attempt.last_answer), unsure):
        return Status(State.DELETING, tpu.ending, message, waiting.last_answer, waiting.retry_at)
    return Status(State.DELETING, tpu.ending, message)


def _running(snapshot: Snapshot, live: AttemptRecord, resource: Resource) -> Status:
    tpu = snapshot.tpu
    if job := next((job for job in snapshot.open_jobs if job.kind in ACTIONS and job.kind != "update"), None):
        return Status(State.CHANGING, job.kind, f"The {job.kind} job is under way.", job.error, job.retry_at)
    if resource.condition == Condition.STOPPED:
        switch = tpu.next_switch
        until = f" until {moment(switch.at)}" if switch and switch.action == "start" else ""
        message = f"Stopped in {live.zone}{until}. It still expires. {tpu.last_answer or ''}"
        return Status(State.STOPPED, None, message.strip())
    if resource.condition.is_waiting:  # it was adopted so
        return Status(State.PENDING, "queued", f"Waiting for Google to find capacity in {live.zone}.")
    if resource.condition == Condition.READY:
        return _ready(snapshot, live, resource)

    state, trouble = next(iter(resource.unready_states), resource.state), resource.trouble
    what = trouble.message if trouble and state in trouble.message else f"Google reports it as {state}."
    plan = "Waiting for that to pass."
    if live.down_since:
        wait = format_duration(snapshot.timings.repair)
        plan = f"Google often brings it back, so it gets {wait} before it counts as lost."
    return Status(State.CHANGING, state.lower(), f"{what} {plan}")


def _ready(snapshot: Snapshot, live: AttemptRecord, resource: Resource) -> Status:
    tpu = snapshot.tpu
    troubles = [resource.trouble] if resource.trouble else []
    stay = None if tpu.run_id else tpu.stay
    if stay:
        troubles.insert(0, Trouble("command_failed" if stay.failed else "kept", stay.notice))
    if error := reports.error(snapshot):
        unseen = f"Its hosts' reports cannot be read, so a command's end or idleness goes unseen: {error}"
        troubles.append(Trouble("reports_unreadable", unseen))
    opening = "" if stay and stay.failed else f"Ready in {live.zone}."
    sentences = [opening, *(trouble.message for trouble in troubles), tpu.last_answer]
    return Status(State.READY, troubles[0].reason if troubles else None, " ".join(filter(None, sentences)))


def _seeking(snapshot: Snapshot, wanted: list[AttemptRecord]) -> Status:
    tpu = snapshot.tpu
    failing = next((attempt for attempt in wanted if attempt.last_answer), None)
    answer, retry_at = (failing.last_answer, failing.retry_at) if failing else (tpu.last_answer, None)
    if building := [attempt.zone for attempt in wanted if is_building(attempt)]:
        message = f"Google is building it in {', '.join(building)}."
        return Status(State.PROVISIONING, "building", message, answer, retry_at)
    if queued := [attempt.zone for attempt in wanted if attempt.operation_id or attempt.seen]:
        message = f"Waiting for Google to find capacity in {', '.join(queued)}."
        return Status(State.PENDING, "queued", message, answer, retry_at)
    if failing and failing.last_cause in _OUTAGES:
        return Status(State.PENDING, failing.last_cause, _OUTAGES[failing.last_cause], answer, retry_at)
    if wanted:
        return Status(State.PENDING, "asking", f"Asking {(failing or wanted[0]).zone}.", answer, retry_at)
    if tpu.waits and all(wait.kind in LIMITS for wait in tpu.waits):
        message = f"Waiting for room under {' or '.join(wait.about for wait in tpu.waits)}."
        return Status(State.PENDING, "limit", message, tpu.last_answer)
    if zones := list(dict.fromkeys(wait.zone for wait in tpu.waits if wait.kind == WaitKind.CAPACITY)):
        message = f"Waiting for capacity in {', '.join(zones)}."
        return Status(State.PENDING, "no_capacity", message, tpu.last_answer, tpu.next_try_at)
    if tpu.waits:
        message = "Waiting its turn, to keep within the project's rate of creates."
        return Status(State.PENDING, "paced", message, tpu.last_answer, tpu.next_try_at)
    if tpu.wait_until and not any(is_due(snapshot, each) for each in usable_candidates(snapshot)):
        message = "Waiting for the time that its next alternative names with `after`."
        return Status(State.PENDING, "retrying", message, tpu.last_answer, tpu.due_at)
    if tpu.last_answer:
        message = "Clearing up the last attempt." if snapshot.open_attempts else "Waiting to try again."
        return Status(State.PENDING, "retrying", message, tpu.last_answer, tpu.retry_at or snapshot.now)
    return Status(State.PENDING, "accepted", "Accepted. Google has not been asked yet.", None, tpu.created_at)
