"""Brings one restored TPU up to date with what Google shows of the time after the backup."""

import re
from dataclasses import replace

from orchestrator.backends import kinds
from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle import attempts, ending, provision
from orchestrator.lifecycle.create import our_labels
from orchestrator.lifecycle.ending import Reason
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Want, Wants
from orchestrator.model.candidate import Candidate, Pool
from orchestrator.model.resource import ATTEMPT_LABEL, Condition, Found, Observation
from orchestrator.reconcile.marks import was_released
from tpuyard.models.request import FLEX_START


def catch_up(
    snapshot: Snapshot, observations: dict[str, Observation], later: list[Found]
) -> tuple[list[Found], list[Want]]:
    """Applies the observations. Returns what the TPU takes of `later` (made after the backup), and events."""
    wants: list[Want] = []
    for attempt in snapshot.open_attempts:
        if attempt.id in observations:
            wants += attempts.observe(snapshot, attempt, observations[attempt.id])
    taken = (
        [found for found in later if _was_made_for(snapshot, found)] if may_seek_hardware(snapshot) else []
    )
    if taken:
        wants += _take_up(snapshot, taken)
    if any(each.resource and was_released(each, each.resource) for each in snapshot.open_attempts):
        wants += ending.release(snapshot, "an admin after the backup")
    for attempt in snapshot.in_phase(Phase.WANTED):
        if attempt.resource and attempt.resource.condition == Condition.STOPPED:
            wants += provision.win(snapshot, attempt)  # it was ready, and then its owner stopped it
            break
    return taken, wants


def may_seek_hardware(snapshot: Snapshot) -> bool:
    if not snapshot.live:
        return snapshot.seeking
    resource = snapshot.live.resource
    is_lost = not resource or resource.condition.is_lost or resource.condition == Condition.DOWN
    return snapshot.tpu.request.on_preemption != "delete" and is_lost


def _was_made_for(snapshot: Snapshot, found: Found) -> bool:
    """Whether it has the name, place, shape and labels that another attempt of this TPU would have had."""
    (address, resource), request = found, snapshot.tpu.request
    return (
        bool(re.fullmatch(f"{request.name}-[a-z0-9]{{6}}", address.name))
        and len(address.node_names) == request.slices
        and bool(_candidate_of(snapshot, found))
        and our_labels(snapshot, resource.labels[ATTEMPT_LABEL]).items() <= resource.labels.items()
    )


def _candidate_of(snapshot: Snapshot, found: Found) -> Candidate | None:
    address, resource = found
    pool = Pool(address.project, address.zone, resource.accelerator_type, resource.provisioning_model)
    api, _, queued, _ = kinds.KINDS[address.kind]
    queued |= resource.provisioning_model == FLEX_START
    alike = (each for each in snapshot.tpu.candidates if (each.api, each.pool) == (api, pool))
    return next(
        (replace(each, queued=queued) for each in alike if each.may_queue or each.queued == queued), None
    )


def _take_up(snapshot: Snapshot, taken: list[Found]) -> Wants:
    tpu = snapshot.tpu
    if snapshot.live:
        yield from attempts.give_up(
            snapshot, snapshot.live, Reason.PREEMPTED, "It was lost and replaced after the backup."
        )
        tpu.wait_until = None
    for attempt in snapshot.in_phase(Phase.WANTED):
        if not attempt.resource:
            yield from attempts.give_up(snapshot, attempt, "replaced", "It was given up after the backup.")
    job = snapshot.job("provision") or snapshot.add_job("provision")
    for found in taken:
        candidate, resource = _candidate_of(snapshot, found), found.resource
        assert candidate
        attempt = attempts.add(
            snapshot, candidate, kinds.new_address(candidate, tpu.request, found.address.name), job.id
        )
        attempt.id, attempt.created_at = resource.labels[ATTEMPT_LABEL], resource.created_at
        attempt.uid, attempt.seen = resource.uid, resource
        yield from attempts.observe(snapshot, attempt, Observation(resource, digest=""))
        yield Event("attempt.taken_up", f"Took up {attempt.name} in {attempt.zone}, made after the backup.")
