"""What a user can be told about their own TPUs, runs and budget."""

from typing import Annotated

from pydantic import AfterValidator, Field

from tpuyard.models.fields import Input, Tidy
from tpuyard.models.request import Url

NOTICES = {
    "tpu.ready": "A TPU is ready",
    "tpu.expiring": "A TPU will soon expire",
    "tpu.idle": "A TPU will soon be stopped or deleted, since nobody uses it",
    "tpu.will_stop": "A cleanup rule or its stop_at will soon stop a TPU",
    "tpu.will_delete": "A cleanup rule or a lack of heartbeats will soon delete a TPU",
    "tpu.deleting": "An admin, a hook or a cleanup rule is deleting a TPU",
    "job.requested": "An admin or a cleanup rule is stopping, starting or resetting a TPU",
    "job.failed": "A start, a stop or the like has failed",
    "tpu.moved": "A TPU has been moved to you",
    "tpu.adopted": "An admin has adopted a stray for you",
    "tpu.unhealthy": "Google reports trouble with a TPU",
    "tpu.preempted": "A TPU was preempted",
    "tpu.deleted": "A TPU is gone",
    "tpu.failed": "A TPU has failed",
    "run.succeeded": "A run has succeeded",
    "run.failed": "A run has failed",
    "budget.low": "Most of your budget is spent",
}


def _known(type: str) -> str:
    if type not in NOTICES:
        raise ValueError(f"must be one of {', '.join(NOTICES)}")
    return type


class NoticeChange(Input):
    notify_url: Url | None = None
    """Gets signed events about your own TPUs, runs and budget. Null turns them off."""
    notify_events: (
        Annotated[list[Annotated[str, Tidy, AfterValidator(_known)]], Field(max_length=50)] | None
    ) = None
    """The types that it gets. Null stands for all."""
