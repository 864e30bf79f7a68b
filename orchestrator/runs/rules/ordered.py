"""A run whose hosts take orders: they start together, stop together, and have one try at a time."""

from orchestrator.db.tables.records import AttemptRecord, Phase
from orchestrator.db.tables.runs import HostRecord, Progress, RunRecord, Step
from orchestrator.lifecycle import reports
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.wants import LookAgain
from orchestrator.model.runs import Halt
from orchestrator.runs.rules import outcome
from orchestrator.runs.rules.scene import HOSTS_MISSING, RunWants, Scene, end, named
from tpuyard.models.fields import NEVER, format_duration, parse_duration
from tpuyard.models.runs import RunState
from tpuyard.models.tpus import HostResult

SECRET_UNAVAILABLE = "secret_unavailable"


def try_number(run_id: str | None, try_id: str | None) -> int:
    """Which try of that run has the id. 0 if none."""
    run, _, number = (try_id or "").rpartition("-")
    return int(number) if run == run_id and number.isdecimal() and len(number) < 7 else 0


def advance(scene: Scene, run: RunRecord) -> RunWants:
    if scene.snapshot.tpu.ending:
        yield from outcome.end_with_tpu(scene, run)
    yield from _expire(scene, run)
    if run.attempt_id and not run.halt:
        yield from _watch(scene, run)
    if run.halt:
        yield from _stop(scene, run, run.halt)
    if not run.attempt_id and not run.ended_at:
        yield from _start(scene, run)


def _expire(scene: Scene, run: RunRecord) -> RunWants:
    if run.started_at and run.ttl not in (None, NEVER) and not run.ended_at:
        if scene.now < (deadline := run.started_at + parse_duration(run.ttl)):
            yield LookAgain(deadline)
        else:
            yield from end(run, scene.now, RunState.FAILED, Reason.EXPIRED, f"Its ttl of {run.ttl} ran out.")


def _start(scene: Scene, run: RunRecord) -> RunWants:
    """Begins a try once every host has joined, has ended its set-up, and is rid of the try before."""
    tpu, attempt = scene.snapshot.tpu, scene.ready
    if not attempt:
        run.since, run.message = None, tpu.message
        if not run.tries or not scene.snapshot.live:
            tpu.results = ()
        return
    run.since = run.since or scene.now
    hosts, count = scene.hosts_of(attempt.id), len(reports.places(attempt))
    joined = {
        host.rank for host in hosts if host.address and not host.is_busy and not _is_silent(scene, host)
    }
    if scene.secret_trouble:
        yield from end(run, scene.now, RunState.FAILED, SECRET_UNAVAILABLE, scene.secret_trouble)
    elif missing := [rank for rank in range(count) if rank not in joined]:
        yield from _wait_for(scene, run, missing)
    elif unready := [host.rank for host in hosts if not host.set_up]:
        run.since, run.message = None, f"Waiting for the startup script to end on {named(unready)}."
        yield LookAgain(scene.now + scene.snapshot.timings.host_heard)
    elif any(host.is_busy and not _is_gone(scene, host.attempt_id) for host in scene.hosts):
        run.message = "Waiting for Google to delete its earlier hardware, where it may still be running."
    else:
        # On hardware that was made after a backup, the hosts may already have a later try.
        run.tries = max([run.tries, *(try_number(run.id, host.try_id) - 1 for host in hosts)])
        yield from outcome.begin(scene, run, attempt, count)
        # Only an upload can make one host much later than another.
        step = Step.PREPARE if run.workdir and count > 1 else Step.START
        for host in hosts:
            host.run_id, host.try_number, host.step = run.id, run.tries, step
            host.try_id = host.progress = host.progress_at = host.exit_status = host.error = None
        tpu.holds_secrets = tpu.holds_secrets or bool(run.secrets)
        yield from _watch(scene, run)


def _wait_for(scene: Scene, run: RunRecord, missing: list[int]) -> RunWants:
    wait = scene.snapshot.timings.host_join
    if scene.now < (deadline := scene.counted_from(run.since) + wait):
        run.message = f"Waiting for {named(missing)} to call tpuyard."
        yield LookAgain(deadline)
        return
    unreadable = reports.error(scene.snapshot)
    cause = (
        f"Hosts prove themselves through guest attributes, which cannot be read: {unreadable}"
        if unreadable
        else "Hosts must be able to reach the address in TPUYARD_HOST_URL."
    )
    message = f"Nothing was heard from {named(missing)} for {format_duration(wait)}. {cause}"
    yield from end(run, scene.now, RunState.FAILED, HOSTS_MISSING, message)


def _watch(scene: Scene, run: RunRecord) -> RunWants:
    hosts, live, now = scene.hosts_of(run.attempt_id), scene.snapshot.live, scene.now
    ended = sorted(
        (host for host in hosts if host.progress == Progress.ENDED), key=lambda h: h.progress_at or now
    )
    run.tries = max([run.tries, *(host.try_number for host in hosts)])  # they can be ahead after a restore
    if scene.secret_trouble and any(map(_has_yet_to_start, hosts)):
        yield from end(run, now, RunState.FAILED, SECRET_UNAVAILABLE, scene.secret_trouble)
    if run.ended_at:
        run.halt = Halt(now, run.message)
    elif len(ended) == run.hosts and all(host.exit_status == 0 for host in ended):
        _keep_results(scene, hosts)
        yield from outcome.succeed(scene, run)
    elif not live or live.id != run.attempt_id:
        run.halt = Halt(now, "The TPU was preempted.")
    elif lost := [host.rank for host in hosts if host.progress == Progress.LOST]:
        run.halt = Halt(now, f"The command was cut off by a restart of {named(lost)}.")
    elif failed := next((host for host in ended if host.exit_status != 0), None):
        run.halt = Halt(now, _failure(failed), failed=True, exit_status=failed.exit_status)
    else:
        if all(host.step == Step.PREPARE and host.progress == Progress.READY for host in hosts):
            for host in hosts:
                host.step = Step.START
        doing = "Unpacking its folder" if hosts[0].step == Step.PREPARE else "Running"
        run.message = f"{doing} on {scene.snapshot.tpu.name} in {live.zone}."
        yield from _notice_silence(scene, run, hosts, live)


def _notice_silence(scene: Scene, run: RunRecord, hosts: list[HostRecord], live: AttemptRecord) -> RunWants:
    timings = scene.snapshot.timings
    yield LookAgain(scene.now + timings.host_heard)
    if not (silent := [host for host in hosts if host.is_busy and _is_silent(scene, host)]):
        return
    run.message += f" Nothing has been heard lately from {named([host.rank for host in silent])}."
    # If all are silent, the fault is likely in the network, and they carry on with the command.
    if not scene.ready or all(_is_silent(scene, host) and not _has_yet_to_start(host) for host in hosts):
        return
    longest = scene.now - timings.host_silence
    if lost := [
        host.rank for host in silent if scene.counted_from(host.heard_at, live.disturbed_at) <= longest
    ]:
        message = f"Nothing was heard from {named(lost)} for {format_duration(timings.host_silence)}."
        yield from end(run, scene.now, RunState.FAILED, HOSTS_MISSING, message)
        run.halt = Halt(scene.now, message)


def _stop(scene: Scene, run: RunRecord, halt: Halt) -> RunWants:
    """Ends the try once each host has said that its processes are gone, or Google that the hardware is."""
    hosts = scene.hosts_of(run.attempt_id)
    attempt = next((each for each in scene.snapshot.open_attempts if each.id == run.attempt_id), None)
    is_live = attempt is not None and attempt.phase == Phase.LIVE
    busy = [host for host in hosts if host.is_busy]
    for host in busy:
        host.step = Step.STOP
    if attempt and busy and not _is_gone(scene, attempt.id):
        yield from _wait_for_stop(scene, run, halt, attempt, [host.rank for host in busy])
        return
    if is_live or run.ended_at:
        _keep_results(scene, hosts)
    if run.ended_at or not halt.failed:
        yield from outcome.interrupt(run, halt.message)
    elif cause := _other_cause(scene, run, halt, hosts, attempt if is_live else None):
        yield from outcome.interrupt(run, f"{halt.message} {cause}")
    elif scene.was_read_again():  # a preemption or a repair would have been the real cause
        yield from outcome.fail_try(scene, run, halt)


def _is_gone(scene: Scene, attempt_id: str) -> bool:
    """Whether Google shows that nothing can run on the attempt's hardware any more."""
    return not any(
        each.id == attempt_id and (each.phase == Phase.LIVE or (each.resource and each.resource.billed_nodes))
        for each in scene.snapshot.open_attempts
    )


def _wait_for_stop(
    scene: Scene, run: RunRecord, halt: Halt, attempt: AttemptRecord, busy: list[int]
) -> RunWants:
    timings = scene.snapshot.timings
    if not run.ended_at:
        run.message = f"{halt.message} Waiting for it to stop on {named(busy)}."
        if attempt is not scene.ready:
            return  # Google will bring it back or remove it
    wait = timings.host_stop if run.ended_at else timings.host_join
    if scene.now < (deadline := scene.counted_from(halt.at, attempt.disturbed_at) + wait):
        yield LookAgain(deadline)
        return
    silence = f"{named(busy).capitalize()} did not confirm a stop in {format_duration(wait)}"
    reason = Reason.COMMAND_FAILED if halt.failed else HOSTS_MISSING
    message = f"{halt.message} {silence}, so no new try can begin."
    yield from end(run, scene.now, RunState.FAILED, reason, message, halt.exit_status)
    _keep_results(scene, scene.hosts_of(attempt.id))
    outcome.close_try(run)


def _other_cause(
    scene: Scene, run: RunRecord, halt: Halt, hosts: list[HostRecord], live: AttemptRecord | None
) -> str | None:
    """What else could have made the command fail. One host's trouble fails the command on the others."""
    if not live:
        return "The TPU was preempted."
    if lost := [host.rank for host in hosts if host.progress == Progress.LOST]:
        return f"There was a restart of {named(lost)}."
    lately = max(run.since or halt.at, halt.at - scene.snapshot.timings.repair)
    if not scene.ready or (live.disturbed_at and live.disturbed_at > lately):
        return "Its hardware was being repaired, reset or taken back."
    return None


def _failure(host: HostRecord) -> str:
    if host.exit_status is None:
        return f"The command did not run to its end on worker {host.rank}. {host.error or ''}".strip()
    return f"The command ended with status {host.exit_status} on worker {host.rank}."


def _has_yet_to_start(host: HostRecord) -> bool:
    return host.progress in (None, Progress.PREPARING, Progress.READY)


def _is_silent(scene: Scene, host: HostRecord) -> bool:
    return scene.now - (host.heard_at or host.pinned_at) > 3 * scene.snapshot.timings.host_heard


def _keep_results(scene: Scene, hosts: list[HostRecord]) -> None:
    scene.snapshot.tpu.results = tuple(
        HostResult(node=host.node, worker=host.worker, exit_status=host.exit_status)
        for host in hosts
        if host.exit_status is not None
    )
