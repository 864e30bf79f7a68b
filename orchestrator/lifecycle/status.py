"""What a TPU says about itself: its state, what it is waiting for, and when the next try is."""

from datetime import datetime
from typing import NamedTuple

from orchestrator import hardware
from orchestrator.cloud.errors import OUTAGES, Cause
from orchestrator.cloud.values import Condition
from orchestrator.lifecycle import health, ownership
from orchestrator.lifecycle.actions import ACTIONS
from orchestrator.lifecycle.health import Trouble
from orchestrator.lifecycle.keep import REPAIR_WAIT
from orchestrator.lifecycle.search import is_building, settles_in_queue_at
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, Phase
from orchestrator.wakeups import Lane
from tpuyard.models.fields import spell
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import State

_OUTAGES = {
    Cause.UNAUTHENTICATED: "Google does not accept the service's credentials. The wait is paused.",
    Cause.UNAVAILABLE: "Google does not answer. The wait is paused.",
}


class Status(NamedTuple):
    state: State
    reason: str | None
    message: str
    answer: str | None = None
    next_try_at: datetime | None = None


def describe(s: Snapshot) -> None:
    """Brings up to date every field that follows from the others."""
    tpu, live = s.tpu, s.live
    tpu.lane = Lane.CREATES if s.seeking else Lane.URGENT
    for attempt in s.attempts:
        attempt.busy = not (tpu.held or _is_at_rest(s, attempt))
    may_race_again = not tpu.ending and (s.seeking or tpu.request.on_preemption != "delete")
    sets = max(len(s.open_attempts), widest_race(tpu.request) if may_race_again else 0)
    tpu.chips_held = sets * chips_per_attempt(tpu.request)
    if tpu.ended_at:
        tpu.next_try_at = None
        return

    if s.seeking:
        tpu.zone = next((attempt.zone for attempt in s.in_phase(Phase.WANTED)), None)
    elif live:
        tpu.zone = live.zone
    status = _deleting(s) if tpu.ending else _running(s, live) if live else _seeking(s)
    if live and live.last_answer:  # we cannot read it, so what we say of it may be out of date
        status = status._replace(answer=live.last_answer, next_try_at=live.retry_at)
    held = "Restored from a backup: nothing happens until an admin runs `tpuyard resume`." if tpu.held else ""
    tpu.state, tpu.reason, tpu.next_try_at = status.state, status.reason, status.next_try_at
    tpu.message = " ".join(
        filter(None, [status.message, status.answer and f"Last answer: {status.answer}", held])
    )


def _is_at_rest(s: Snapshot, attempt: AttemptRecord) -> bool:
    """Whether no change is near, so that its resource need not be read at every poll."""
    condition = attempt.resource and attempt.resource.condition
    if condition == Condition.QUEUED and attempt.phase != Phase.REMOVING:
        return settles_in_queue_at(s, attempt) <= s.now
    return (
        attempt.phase == Phase.LIVE and condition in (Condition.READY, Condition.STOPPED) and not s.open_jobs
    )


def chips_per_attempt(request: TpuRequest) -> int:
    return hardware.chips(request.accelerator_type) * request.slices


def widest_race(request: TpuRequest) -> int:
    return min(request.race, len(request.zones))


def _deleting(s: Snapshot) -> Status:
    why, left = s.tpu.ending_message, s.open_attempts
    message = f"{why} Waiting for Google to remove it."
    if unsure := next(
        (attempt for attempt in left if ownership.may_land_until(s, attempt) and not attempt.resource), None
    ):
        message = f"{why} Making sure that an unanswered create in {unsure.zone} does not land late."
    if waiting := next((attempt for attempt in left if attempt.last_answer), unsure):
        return Status(State.DELETING, s.tpu.ending, message, waiting.last_answer, waiting.retry_at)
    return Status(State.DELETING, s.tpu.ending, message)


def _running(s: Snapshot, live: AttemptRecord) -> Status:
    assert live.seen
    if job := next((job for job in s.open_jobs if job.kind in ACTIONS and job.kind != "update"), None):
        return Status(State.CHANGING, job.kind, f"The {job.kind} job is under way.", job.error, job.retry_at)
    if live.seen.condition == Condition.STOPPED:
        return Status(
            State.STOPPED,
            None,
            f"Stopped in {live.zone}. It still expires. {s.tpu.last_answer or ''}".strip(),
        )
    if live.seen.condition == Condition.QUEUED:  # it was adopted so
        return Status(State.PENDING, "queued", f"Waiting for Google to find capacity in {live.zone}.")
    trouble = health.trouble(live.seen)
    if live.seen.condition != Condition.READY:
        state = next((node.state for node in live.seen.nodes if node.state != "READY"), live.seen.state)
        what = trouble.message if trouble and state in trouble.message else f"Google reports it as {state}."
        plan = "Waiting for that to pass."
        if live.down_since:
            plan = f"Google often brings it back, so it gets {spell(REPAIR_WAIT)} before it counts as lost."
        return Status(State.CHANGING, state.lower(), f"{what} {plan}")

    notes = [trouble] if trouble else []
    if s.tpu.command_failed_at:
        kept = s.tpu.request.keep_on_failure
        notes.insert(0, Trouble("command_failed", f"The command failed. The TPU stays {kept}, to debug."))
    if error := next((report.error for report in s.tpu.reports.values() if report.error), None):
        unseen = f"Its hosts' reports cannot be read, so a command's end or idleness goes unseen: {error}"
        notes.append(Trouble("reports_unreadable", unseen))
    sentences = [note.message for note in notes] + ([s.tpu.last_answer] if s.tpu.last_answer else [])
    if not s.tpu.command_failed_at:
        sentences.insert(0, f"Ready in {live.zone}.")
    return Status(State.READY, notes[0].reason if notes else None, " ".join(sentences))


def _seeking(s: Snapshot) -> Status:
    tpu, wanted = s.tpu, s.in_phase(Phase.WANTED)
    failing = next((attempt for attempt in wanted if attempt.last_answer), None)
    answer, retry_at = (failing.last_answer, failing.retry_at) if failing else (tpu.last_answer, None)
    if building := [attempt.zone for attempt in wanted if is_building(attempt)]:
        message = f"Google is building it in {', '.join(building)}."
        return Status(State.PROVISIONING, "building", message, answer, retry_at)
    if queued := [attempt.zone for attempt in wanted if attempt.operation_id or attempt.seen]:
        message = f"Waiting for Google to find capacity in {', '.join(queued)}."
        return Status(State.PENDING, "queued", message, answer, retry_at)
    if failing and failing.last_cause in OUTAGES:
        return Status(State.PENDING, failing.last_cause, _OUTAGES[failing.last_cause], answer, retry_at)
    if wanted:
        return Status(State.PENDING, "asking", f"Asking {(failing or wanted[0]).zone}.", answer, retry_at)
    if tpu.line_zones:
        message = f"Waiting for capacity in {', '.join(tpu.line_zones.split())}."
        return Status(State.PENDING, "no_capacity", message, tpu.last_answer, tpu.next_try_at)
    if tpu.line:
        message = "Waiting its turn, to keep within the project's rate of creates."
        return Status(State.PENDING, "paced", message, tpu.last_answer, tpu.next_try_at)
    if tpu.last_answer:
        message = "Clearing up the last attempt." if s.open_attempts else "Waiting to try again."
        return Status(State.PENDING, "retrying", message, tpu.last_answer, tpu.retry_at or s.now)
    return Status(State.PENDING, "accepted", "Waiting for a worker.", None, tpu.created_at)
