"""Changes to the labels, metadata, tags and description of a TPU that exists.

The request takes the new values at once, and the update job remembers the old ones. They tell our keys from
those that others have set on the node, and they are put back if Google refuses the change.
"""

from typing import Any

from orchestrator.db.tables.records import AttemptRecord, JobRecord
from orchestrator.lifecycle import agent, meter
from orchestrator.lifecycle.create import our_labels
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Event, Want
from orchestrator.model.login import KEYS
from orchestrator.model.resource import Edit
from tpuyard.models.tpus import StoredRequest


def set_request(snapshot: Snapshot, request: StoredRequest) -> list[Want]:
    """Replaces the TPU's request. What it has cost so far is booked to the labels that it had."""
    charges: list[Want] = []
    if request.labels != snapshot.tpu.request.labels:
        for attempt in snapshot.open_attempts:
            charges += meter.charge(snapshot, attempt)
    snapshot.tpu.request = request
    return charges


def edit_of(snapshot: Snapshot, job: JobRecord, attempt: AttemptRecord) -> Edit:
    """What the update job changes on each of the attempt's nodes."""
    request, after = snapshot.tpu.request, dict[str, Any]()
    for field in job.arguments["fields"]:
        later = _next_change(snapshot, job, field)
        after[field] = later.arguments["before"][field] if later else getattr(request, field)
    before = job.arguments.get("before", {})
    if job.arguments.get("new_keys"):  # it has a new owner, so the keys on its hosts count as ours to replace
        before = before | {"metadata": before["metadata"] | {KEYS: ""}}
    if "failure" in job.arguments:
        before, after = after, after | before
    if "labels" in after:
        after["labels"] = after["labels"] | our_labels(snapshot, attempt.id)
    if "metadata" in after:
        after["metadata"] = agent.metadata(snapshot, attempt, request.model_copy(update=after))
        # Unless the change is about the keys they are left alone, with any that gcloud has added.
        if snapshot.tpu.login and KEYS in after["metadata"] | before.get("metadata", {}):
            after["metadata"] = snapshot.tpu.login.added_to(after["metadata"])
    return Edit(before, after)


def turn_back(job: JobRecord, failure: str) -> list[Want]:
    """Has the job undo a change that one slice refused on the slices before it, and then fail."""
    job.arguments = job.arguments | {"failure": failure, "slices": job.nodes_done}
    job.nodes_done, job.unanswered = 0, False
    return [Event("call.failed", f"The change is being taken back from the slices that have it. {failure}")]


def undo(snapshot: Snapshot, job: JobRecord) -> list[Want]:
    """Puts back the values that a failed update job would have replaced."""
    wants = []
    for field, old in job.arguments.get("before", {}).items():
        if later := _next_change(snapshot, job, field):
            later.arguments = later.arguments | {"before": later.arguments["before"] | {field: old}}
        else:
            wants += set_request(snapshot, snapshot.tpu.request.model_copy(update={field: old}))
    return wants


def _next_change(snapshot: Snapshot, job: JobRecord, field: str) -> JobRecord | None:
    later = (each for each in snapshot.open_jobs if each.id > job.id)
    return next((each for each in later if field in each.arguments.get("before", {})), None)
