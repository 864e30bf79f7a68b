"""Changes to the labels, metadata, tags and description of a TPU that exists.

The request takes the new values at once, and the update job remembers the old ones. They tell our keys from
those that others have set on the node, and they are put back if Google refuses the change.
"""

from typing import Any

from orchestrator.cloud.values import Edit
from orchestrator.hosts.script import host_metadata
from orchestrator.lifecycle import attempts
from orchestrator.lifecycle.create import our_labels
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import AttemptRecord, JobRecord
from tpuyard.models.tpus import StoredRequest


def set_request(s: Snapshot, request: StoredRequest) -> None:
    if request.labels != s.tpu.request.labels:
        attempts.charge_so_far(s)  # past spend stays with the labels that it had
    s.tpu.request = request


def edit_of(s: Snapshot, job: JobRecord, attempt: AttemptRecord) -> Edit:
    """What the update job changes on each of the attempt's nodes."""
    after: dict[str, Any] = {}
    for field in job.arguments["fields"]:
        later = _next_change(s, job, field)
        after[field] = later.arguments["before"][field] if later else getattr(s.tpu.request, field)
    before = job.arguments.get("before", {})
    if "failure" in job.arguments:
        before, after = after, after | before
    if "labels" in after:
        after["labels"] = after["labels"] | our_labels(s, attempt)
    if "metadata" in after:
        request = s.tpu.request.model_copy(update={"metadata": after["metadata"]})
        after["metadata"] = after["metadata"] | host_metadata(request)
    return Edit(before, after)


def turn_back(s: Snapshot, job: JobRecord, failure: str) -> None:
    """A slice has refused the change, so the job takes it back from those before it, and then fails."""
    s.record("call.failed", f"The change is being taken back from the slices that have it. {failure}")
    job.arguments = job.arguments | {"failure": failure, "slices": job.nodes_done}
    job.nodes_done, job.unanswered = 0, False


def undo(s: Snapshot, job: JobRecord) -> None:
    """The update job has failed, so the node still has the old values."""
    for field, old in job.arguments.get("before", {}).items():
        if later := _next_change(s, job, field):
            later.arguments = later.arguments | {"before": later.arguments["before"] | {field: old}}
        else:
            set_request(s, s.tpu.request.model_copy(update={field: old}))


def _next_change(s: Snapshot, job: JobRecord, field: str) -> JobRecord | None:
    later = (each for each in s.open_jobs if each.id > job.id)
    return next((each for each in later if field in each.arguments.get("before", {})), None)
