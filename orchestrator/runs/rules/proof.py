"""Which keys belong to a TPU's hosts.

A host publishes its key's digest as a guest attribute, which only that host can write. The first digest is
pinned, so a process that starts later cannot take the host's place. Only a repair or a reset lifts the pin.
"""

from datetime import timedelta

from orchestrator.db.tables.records import AttemptRecord
from orchestrator.db.tables.runs import HostRecord, Progress
from orchestrator.lifecycle import reports
from orchestrator.model.reports import Proof
from orchestrator.model.runs import Contact
from orchestrator.runs.rules.scene import Scene


def pin(scene: Scene) -> None:
    """Takes in the proofs on the TPU's hardware. An attempt that has not won gets no hosts, and no orders."""
    tpu, attempt = scene.snapshot.tpu, scene.snapshot.live
    if not attempt or tpu.contact == Contact.NONE:
        return
    places, known = reports.places(attempt), scene.hosts_of(attempt.id)
    by_place = {(host.node, host.worker): host for host in known}
    ranks, digests = {host.rank for host in known}, {host.digest for host in scene.hosts}
    for (node, worker), report in zip(places, reports.of_hosts(scene.snapshot, attempt), strict=True):
        proof, host = report.proof, by_place.get((node, worker))
        if not proof or proof.attempt != attempt.id or proof.digest in digests:
            continue
        if host and _may_be_new(host, attempt):
            _replace(scene, host, proof)
        elif not host and proof.rank < len(places) and proof.rank not in ranks:
            scene.hosts.append(
                HostRecord(
                    tpu_id=tpu.id,
                    attempt_id=attempt.id,
                    node=node,
                    worker=worker,
                    rank=proof.rank,
                    digest=proof.digest,
                    pinned_at=scene.now,
                )
            )
            ranks.add(proof.rank)
        digests.add(proof.digest)
    scene.hosts.sort(key=lambda host: host.rank)


def read_interval(scene: Scene, needed: bool) -> timedelta | None:
    """How often to look for proofs that are missing. Unless a run needs them, only for a while."""
    snapshot, attempt = scene.snapshot, scene.snapshot.live
    if not attempt or snapshot.tpu.contact == Contact.NONE:
        return None
    sure = [host for host in scene.hosts_of(attempt.id) if not _may_be_new(host, attempt)]
    if len(sure) == len(reports.places(attempt)):
        return None
    timings = snapshot.timings
    waited = scene.now - scene.counted_from(attempt.ready_at, attempt.disturbed_at)
    if waited < timings.host_stop:
        return timings.poll
    if waited < timings.host_join or needed:
        return timings.rest_poll
    return timings.longest_retry if snapshot.tpu.holds_scripts else None


def _may_be_new(host: HostRecord, attempt: AttemptRecord) -> bool:
    """Whether Google has worked on the hardware since this key was last used."""
    last_used = max(host.pinned_at, host.heard_at or host.pinned_at)
    return attempt.disturbed_at is not None and last_used < attempt.disturbed_at


def _replace(scene: Scene, host: HostRecord, proof: Proof) -> None:
    """A new key means a new disk, so whatever ran on the old one is gone."""
    host.digest, host.pinned_at = proof.digest, scene.now
    host.heard_at, host.address, host.set_up = None, None, False
    if host.is_busy:
        host.progress = Progress.LOST
    elif not host.step:
        host.run_id = host.try_id = host.progress = host.exit_status = None
