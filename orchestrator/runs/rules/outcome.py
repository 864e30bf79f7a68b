"""How a try begins, and what its end means for the run. This is the same however its hosts report."""

from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.tables.runs import RunRecord
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.wants import Event
from orchestrator.model.runs import Halt
from orchestrator.runs.rules.scene import Note, RunWants, Scene, end
from tpuyard.models.runs import RunState

SUCCEEDED = "The command succeeded on every host."


def begin(scene: Scene, run: RunRecord, attempt: AttemptRecord, hosts: int) -> RunWants:
    run.tries += 1
    run.state, run.attempt_id, run.hosts, run.since = RunState.RUNNING, attempt.id, hosts, scene.now
    run.started_at = run.started_at or scene.now
    scene.snapshot.tpu.results = ()
    yield Event("run.started", f"Try {run.tries} of the run {run.name} has begun.")
    if scene.snapshot.tpu.request.alternatives:
        got = attempt.candidate
        yield Note(run, f"It got a {got.accelerator_type} ({got.provisioning_model}) in {got.zone}.")


def close_try(run: RunRecord) -> None:
    run.attempt_id = run.since = run.halt = None
    if not run.ended_at:
        run.state = RunState.WAITING


def succeed(scene: Scene, run: RunRecord) -> RunWants:
    yield from end(run, scene.now, RunState.SUCCEEDED, Reason.FINISHED, SUCCEEDED, 0)
    close_try(run)


def fail_try(scene: Scene, run: RunRecord, halt: Halt) -> RunWants:
    """The command's own failure, which spends a retry."""
    run.failures += 1
    if run.failures > run.retries:
        yield from end(run, scene.now, RunState.FAILED, Reason.COMMAND_FAILED, halt.message, halt.exit_status)
    else:
        yield from _again(run, f"{halt.message} Retry {run.failures} of {run.retries} follows.")
    close_try(run)


def interrupt(run: RunRecord, why: str) -> RunWants:
    """An end that was not the command's doing, which spends none."""
    if not run.ended_at:
        yield from _again(run, f"{why} The run starts again, and no retry is spent.")
    close_try(run)


def end_with_tpu(scene: Scene, run: RunRecord) -> RunWants:
    tpu, halt = scene.snapshot.tpu, run.halt
    assert tpu.ending
    if halt and halt.failed and run.failures >= run.retries and tpu.ending == Reason.EXPIRED:
        return end(run, scene.now, RunState.FAILED, Reason.COMMAND_FAILED, halt.message, halt.exit_status)
    state = RunState.CANCELLED if tpu.ending in (Reason.REQUESTED, Reason.RELEASED) else RunState.FAILED
    return end(run, scene.now, state, tpu.ending, f"Its TPU has ended. {tpu.ending_message or tpu.message}")


def _again(run: RunRecord, message: str) -> RunWants:
    yield Note(run, message)
    yield Event("run.restarting", f"{run.name}: {message}")
