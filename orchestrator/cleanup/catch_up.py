"""Brings one restored TPU up to date with what Google shows of the time after the backup."""

import re

from orchestrator.cleanup.marks import was_released
from orchestrator.cleanup.ownership import Found
from orchestrator.cloud.values import ATTEMPT_LABEL, Condition, Kind, Sighting
from orchestrator.lifecycle import attempts, ending, provision
from orchestrator.lifecycle.create import our_labels
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, Phase

_LOST = (Condition.DEAD, Condition.DOWN, Condition.LEAVING)


def catch_up(s: Snapshot, sightings: dict[str, Sighting], later: list[Found]) -> list[Found]:
    """`later` is what this installation made after the backup. Returns what the TPU takes of it."""
    for attempt in s.open_attempts:
        if attempt.id in sightings:
            attempts.see(s, attempt, sightings[attempt.id])
    taken = [found for found in later if _was_made_for(s, found)] if may_seek_hardware(s) else []
    if taken:
        _take_up(s, taken)
    if any(attempt.resource and was_released(attempt, attempt.resource) for attempt in s.open_attempts):
        ending.release(s, "an admin after the backup")
    for attempt in s.in_phase(Phase.WANTED):
        if attempt.resource and attempt.resource.condition == Condition.STOPPED:
            provision.win(s, attempt)  # it was ready, and then its owner stopped it
            break
    return taken


def may_seek_hardware(s: Snapshot) -> bool:
    if not s.live:
        return s.seeking
    resource = s.live.resource
    return s.tpu.request.on_preemption != "delete" and (not resource or resource.condition in _LOST)


def _was_made_for(s: Snapshot, found: Found) -> bool:
    """Whether it has the name, place, shape and labels that another attempt of this TPU would have had."""
    (address, resource), request = found, s.tpu.request
    return (
        bool(re.fullmatch(f"{request.name}-[a-z0-9]{{6}}", address.name))
        and address.project == s.tpu.project
        and address.zone in request.zones
        and (address.kind == Kind.QUEUED, len(address.node_names)) == (request.queued, request.slices)
        and resource.accelerator_type == request.accelerator_type
        and resource.provisioning_model == request.provisioning_model
        and our_labels(s, _attempt_of(s, found, job_id="")).items() <= resource.labels.items()
    )


def _take_up(s: Snapshot, taken: list[Found]) -> None:
    if s.live:
        attempts.let_go(s, s.live, Reason.PREEMPTED, "It was lost and replaced after the backup.")
        s.tpu.reports, s.tpu.command_failed_at, s.tpu.wait_until = {}, None, None
    for attempt in s.in_phase(Phase.WANTED):
        if not attempt.resource:
            attempts.let_go(s, attempt, "replaced", "It was given up after the backup.")
    job = s.job("provision") or s.add_job("provision")
    for found in taken:
        attempt = _attempt_of(s, found, job.id)
        s.attempts.append(attempt)
        attempts.see(s, attempt, Sighting(found.resource, digest=""))
        s.record("attempt.taken_up", f"Took up {attempt.name} in {attempt.zone}, made after the backup.")


def _attempt_of(s: Snapshot, found: Found, job_id: str) -> AttemptRecord:
    address, resource = found
    if s.tpu.request.tensorflow_version:  # a list shows it as any other node
        address = address._replace(kind=Kind.V1_NODE)
    return AttemptRecord(
        **address._asdict(),
        id=resource.labels[ATTEMPT_LABEL],
        tpu_id=s.tpu.id,
        job_id=job_id,
        uid=resource.uid,
        seen=resource,
        created_at=resource.created_at,
        price=s.tpu.prices.get(address.zone),
    )
