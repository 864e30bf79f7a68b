"""What becomes of a TPU after the run that it was asked for: it goes, or stays for a while."""

from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.db.tables.runs import RunKind, RunRecord
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.wants import Event, LookAgain
from orchestrator.model.resource import Condition
from orchestrator.model.runs import Contact, Stay
from orchestrator.runs.rules.scene import HOSTS_MISSING, Note, RunWants, Scene
from tpuyard.models.fields import parse_duration
from tpuyard.models.runs import RunState


def is_reusable(scene: Scene, run: RunRecord) -> bool:
    """Whether the TPU could serve another run, now that this one is done with it."""
    attempt = scene.ready
    return (
        attempt is not None
        and run.kind == RunKind.FREE
        and run.reason != HOSTS_MISSING
        and scene.snapshot.tpu.contact == Contact.ORDERS
        and not any(host.is_busy for host in scene.hosts_of(attempt.id))
    )


def is_wanted_to_debug(scene: Scene, run: RunRecord) -> bool:
    kept = parse_duration(scene.snapshot.tpu.request.keep_on_failure)
    return bool(kept) and run.reason in (Reason.COMMAND_FAILED, HOSTS_MISSING)


def dispose(scene: Scene, run: RunRecord, has_guest: bool) -> RunWants:
    """For a TPU that no other run has taken over. `has_guest` says that a run was sent to it with `on`."""
    tpu, live, failed = scene.snapshot.tpu, scene.snapshot.live, run.state == RunState.FAILED
    if live and is_wanted_to_debug(scene, run):
        kept = tpu.request.keep_on_failure
        what = "command" if run.reason == Reason.COMMAND_FAILED else "run"
        notice = f"The {what} failed. The TPU stays until its time is up, to debug."
    elif live and run.keep and is_reusable(scene, run):
        kept, failed = run.keep, False
        notice = "It is kept for its owner's next run."
    elif live and has_guest:
        kept, notice = "0s", "It goes after the runs that were sent to it."
    else:
        yield from end(scene.snapshot, _reason(run), run.message)
        return
    length = parse_duration(kept)
    until = scene.now + length
    tpu.stay = Stay(run.id, live.id, scene.now, length.total_seconds(), until, failed, run.message, notice)


def pause(scene: Scene) -> None:
    """A run that was sent to the TPU is not cut off by the end of the stay."""
    tpu = scene.snapshot.tpu
    tpu.stay = tpu.stay and replace(tpu.stay, until=None)


def stay(scene: Scene, kept: Stay, run: RunRecord) -> RunWants:
    """For a TPU that no run is using. `run` is the one that it stays for."""
    tpu, live = scene.snapshot.tpu, scene.snapshot.live
    until = kept.until or scene.now + timedelta(seconds=kept.seconds)
    is_stopped = live and live.resource and live.resource.condition == Condition.STOPPED
    was_stopped = kept.was_stopped or bool(is_stopped or scene.snapshot.job("stop"))
    tpu.stay = replace(kept, until=until, was_stopped=was_stopped)
    is_replaced = not live or live.id != kept.attempt_id
    is_disturbed = live is not None and live.disturbed_at is not None and live.disturbed_at > kept.since
    if kept.failed and not run.sweep_id and (is_replaced or (is_disturbed and not was_stopped)):
        yield from _revive(scene, run, kept.since, is_replaced)
    elif scene.now < until and not is_replaced:
        yield LookAgain(until)
    elif is_replaced or not kept.failed or scene.was_read_again():  # a preemption would bring a new try
        yield from end(scene.snapshot, _reason(run), kept.message)


def _revive(scene: Scene, run: RunRecord, failed_at: datetime, is_replaced: bool) -> RunWants:
    """Google can show a repair or a preemption well after it has made the command fail."""
    tpu = scene.snapshot.tpu
    tpu.stay, tpu.run_id, tpu.results = None, run.id, ()
    if is_replaced:
        tpu.reports = {}
    elif tpu.contact != Contact.ORDERS:
        run.since = failed_at  # hosts that did not reboot are still in the try that failed
    run.state, run.failures, run.closed = RunState.WAITING, min(run.failures, run.retries), False
    run.ended_at = run.reason = run.exit_status = None
    # A preemption can first show as hardware that is merely no longer ready.
    what = "The TPU was preempted" if is_replaced else "Its hardware was repaired, reset or preempted"
    message = f"{what}, which may be why it failed. The run starts again."
    yield Note(run, message)
    yield Event("run.restarting", f"{run.name}: {message}")


def _reason(run: RunRecord) -> Reason:
    reasons = {RunState.SUCCEEDED: Reason.FINISHED, RunState.CANCELLED: Reason.REQUESTED}
    return reasons.get(run.state, Reason.COMMAND_FAILED)
