"""A run that its hosts start by themselves at boot, because they may be unable to reach the service.

It is followed through guest attributes, and through the hosts' own reports where those do arrive.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from orchestrator.backends import kinds
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.tables.runs import HostRecord, Progress, RunRecord
from orchestrator.lifecycle import reports
from orchestrator.lifecycle.wants import Event, LookAgain
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.reports import HostReport
from orchestrator.model.runs import Halt
from orchestrator.runs.rules import outcome
from orchestrator.runs.rules.scene import HOSTS_MISSING, Output, RunWants, Scene, end, named
from tpuyard.models.fields import format_duration
from tpuyard.models.runs import RunState
from tpuyard.models.tpus import HostResult


class Seen(NamedTuple):
    """What is known of one host."""

    rank: int
    node: str
    worker: int
    exit_status: int | None
    output: str | None
    """None if there is none, or if the host sends it to the log itself."""
    heard_at: datetime | None


def try_number(host: HostRecord, try_id: str | None) -> int | None:
    """Which try of its run a host's `boot-N` is."""
    kind, _, count = (try_id or "").partition("-")
    is_boot = kind == "boot" and count.isdecimal() and len(count) < 7 and host.run_id and not host.step
    return host.try_number + max(int(count), 1) - 1 if is_boot else None


def advance(scene: Scene, run: RunRecord) -> RunWants:
    tpu, live = scene.snapshot.tpu, scene.snapshot.live
    if tpu.ending:
        yield from outcome.end_with_tpu(scene, run)
    if run.attempt_id and (run.ended_at or not live or live.id != run.attempt_id):
        yield from _interrupt(scene, run, "The TPU was preempted.")
    elif run.attempt_id and scene.snapshot.job("reset"):
        yield from _interrupt(scene, run, "The TPU is being reset.")
    if run.ended_at:
        return
    if not (attempt := scene.ready):
        run.message = tpu.message
        return
    if not run.attempt_id:
        since = run.since or scene.now
        yield from outcome.begin(scene, run, attempt, len(reports.places(attempt)))
        run.since = since
    yield from _judge(scene, run, attempt)


def _interrupt(scene: Scene, run: RunRecord, why: str) -> RunWants:
    yield from _keep_output(scene, run)
    if not run.ended_at:
        scene.snapshot.tpu.results, scene.snapshot.tpu.reports = (), {}
    yield from outcome.interrupt(run, why)


def _judge(scene: Scene, run: RunRecord, attempt: AttemptRecord) -> RunWants:
    tpu, timings = scene.snapshot.tpu, scene.snapshot.timings
    for host in scene.hosts_of(attempt.id):
        if not host.run_id:
            host.run_id, host.try_number = run.id, run.tries
        run.tries = max(run.tries, try_number(host, host.try_id) or 0)
    hosts = _seen(scene, attempt.id, reports.places(attempt))
    tpu.results = tuple(
        HostResult(node=host.node, worker=host.worker, exit_status=host.exit_status, output=host.output)
        for host in hosts
        if host.exit_status is not None
    )
    run.message, run.halt = f"Running on {tpu.name} in {attempt.zone}.", None
    if error := reports.error(scene.snapshot):
        run.message += f" Its hosts' reports cannot be read: {error}"
    # After a repair, a status from before it stands until its host has booted again.
    believed_from = attempt.disturbed_at + timings.host_join if attempt.disturbed_at else scene.now
    if all(host.exit_status == 0 for host in hosts):
        yield from _keep_output(scene, run)
        yield from outcome.succeed(scene, run)
    elif not (failed := next((host for host in hosts if host.exit_status), None)):
        yield from _notice_silence(scene, run, attempt, hosts)
    elif scene.now < believed_from:
        run.message = "Its hardware was repaired or reset. Waiting for its hosts to start the command again."
        yield LookAgain(believed_from)
    elif len(hosts) > 1 and _was_repaired(scene, run, attempt) and not kinds.obstacle("reset", attempt.kind):
        # Only a boot starts the command, and a repair may have rebooted just some of the hosts.
        scene.snapshot.add_job("reset")
        yield Event("job.requested", "Asked to reset, so that every host starts the command again.")
        yield from _interrupt(scene, run, "It failed around a repair, so the TPU is being reset.")
    else:
        words = (
            f"The command ended with status {failed.exit_status} on worker {failed.worker} of {failed.node}."
        )
        run.halt = Halt(scene.now, words, failed=True, exit_status=failed.exit_status)
        if scene.was_read_again():  # a preemption or a repair would have been the real cause
            yield from _keep_output(scene, run)
            yield from outcome.fail_try(scene, run, run.halt)


def _was_repaired(scene: Scene, run: RunRecord, attempt: AttemptRecord) -> bool:
    """Whether Google has lately worked on the hardware under this try. A reset ends before its try begins."""
    lately = max(run.since or scene.now, scene.now - scene.snapshot.timings.repair)
    return attempt.disturbed_at is not None and attempt.disturbed_at > lately


def _notice_silence(scene: Scene, run: RunRecord, attempt: AttemptRecord, hosts: list[Seen]) -> RunWants:
    timings = scene.snapshot.timings
    silence = {
        host.rank: scene.now - scene.counted_from(host.heard_at, run.since, attempt.disturbed_at)
        for host in hosts
        if host.exit_status is None
    }
    if not (silent := [rank for rank in silence if silence[rank] >= timings.host_join]):
        return
    run.message += f" Nothing has been heard lately from {named(silent)}."
    # A node's silence counts only up to our last read of it, since nodes are read one after another.
    unread = {host.rank: _unread_for(scene, host.node) for host in hosts}
    lost = [rank for rank in silent if silence[rank] - unread[rank] >= timings.host_silence]
    # If no host can be heard, guest attributes may be forbidden, and the command may be doing well.
    if lost and len(silent) < len(hosts) and not reports.error(scene.snapshot):
        yield from _keep_output(scene, run)
        message = f"Nothing was heard from {named(lost)} for {format_duration(timings.host_silence)}."
        yield from end(run, scene.now, RunState.FAILED, HOSTS_MISSING, message)
        outcome.close_try(run)


def _unread_for(scene: Scene, node: str) -> timedelta:
    read = scene.snapshot.tpu.reports.get(node)
    return scene.now - (read.read_at if read else LONG_AGO)


def _seen(scene: Scene, attempt_id: str | None, places: list[tuple[str, int]]) -> list[Seen]:
    calling = {(host.node, host.worker): host for host in scene.hosts_of(attempt_id) if host.try_id}
    seen = []
    for rank, (node, worker) in enumerate(places):
        read = scene.snapshot.tpu.reports.get(node)
        report = (read.hosts.get(worker) if read else None) or HostReport()
        host = calling.get((node, worker))
        if host and host.heard_at and scene.now - host.heard_at < 3 * scene.snapshot.timings.host_heard:
            status = host.exit_status if host.progress == Progress.ENDED else None
            seen.append(Seen(host.rank, node, worker, status, None, host.heard_at))
        else:
            seen.append(Seen(rank, node, worker, report.exit_status, report.output, report.reported_at))
    return seen


def _keep_output(scene: Scene, run: RunRecord) -> RunWants:
    """Puts into the log what came only through guest attributes."""
    read = scene.snapshot.tpu.reports
    nodes = sorted(read, key=lambda name: (len(name), name))
    streamed = {(host.node, host.worker) for host in scene.hosts_of(run.attempt_id) if host.try_id}
    for index, node in enumerate(nodes):
        for worker, report in read[node].hosts.items():
            if report.output and (node, worker) not in streamed:
                yield Output(run, index * ((run.hosts or 1) // len(nodes)) + worker, report.output)
