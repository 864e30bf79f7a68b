"""Flex-start goes over REST, because Google's Python messages lack its fields."""

from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import structlog
from google.cloud import tpu_v2alpha1
from google.protobuf.json_format import MessageToDict

from orchestrator.backends import kinds
from orchestrator.backends.rest import Api, Rest, code_of
from orchestrator.backends.tpu_api.errors import classify
from orchestrator.model.failure import CloudError
from orchestrator.model.resource import Address, Observation, OperationStatus
from tpuyard.models.request import FLEX_START

API = Api(
    "tpu.googleapis.com", lambda status, error: classify(code_of(status, error), error.get("message", ""))
)

log = structlog.get_logger()


def create(
    rest: Rest, address: Address, queued: dict[str, Any], seconds: int, request_id: str
) -> OperationStatus:
    body = MessageToDict(tpu_v2alpha1.QueuedResource.pb()(**queued))
    body |= {"provisioningModel": "FLEX_START", "runDuration": {"maxRunDuration": f"{seconds}s"}}
    path = f"/v2alpha1/{address.parent}/queuedResources"
    query = {"queuedResourceId": address.name, "requestId": request_id}
    operation = rest.call(API, "CreateQueuedResource", "POST", path, query, body)
    error = operation.get("error")
    return OperationStatus(
        name=operation["name"],
        done=operation.get("done", False),
        failure=classify(error.get("code", 0), error.get("message", "")) if error else None,
        made=operation.get("response", {}).get("createTime"),
    )


def has_begun(observation: Observation) -> bool:
    """Whether it shows a flex-start run that is going on, or is over."""
    resource = observation.resource
    if not resource or resource.provisioning_model != FLEX_START:
        return False
    return bool(resource.billed_nodes) or resource.condition.is_lost


class Run(NamedTuple):
    """When Google says that a run ends, and its clock, which tells that end from a preemption."""

    ends_at: datetime | None
    google_time: datetime | None

    def added_to(self, observation: Observation) -> Observation:
        resource = observation.resource
        resource = resource and replace(resource, ends_at=self.ends_at or resource.ends_at)
        return Observation(resource, observation.digest, self.google_time)


def read_run(rest: Rest, address: Address) -> Run:
    try:
        queued = rest.call(API, "GetQueuedResource", "GET", f"/v2alpha1/{kinds.path(address)}")
    except CloudError as error:  # the end that we reckon from the nodes' birth is never later, so it is safe
        log.warning("flex_start.end_unread", name=address.name, error=str(error))
        queued = {}
    configs = (
        spec.get("node", {}).get("schedulingConfig", {}) for spec in queued.get("tpu", {}).get("nodeSpec", [])
    )
    ends = [datetime.fromisoformat(end) for config in configs if (end := config.get("terminationTimestamp"))]
    return Run(min(ends, default=None), rest.google_time)
